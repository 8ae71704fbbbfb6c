"""Running plans on variants.

`executor` decides what must run and stores it, `pool` spreads the jobs over `worker` processes,
and in each of those `runner` takes a job from a fresh world to a verdict. Workers import this
package, so it imports nothing itself.
"""
