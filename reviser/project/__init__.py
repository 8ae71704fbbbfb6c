"""A project folder: its configuration, plans and variants."""

from reviser.project.folder import Project, load_project, survey
from reviser.project.settings import Config

__all__ = ["Config", "Project", "load_project", "survey"]
