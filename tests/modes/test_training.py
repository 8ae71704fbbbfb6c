import json
import os

import pytest
from kit import RIGHT, VARIANTS, WRONG, fenced

from reviser import InputError, Reviser


def exported(shop, kind):
    shop.cli("export", kind, "out.jsonl")
    return [json.loads(line) for line in shop.read("out.jsonl").splitlines()]


def test_sft_holds_only_plans_that_pass_their_seen_variants(shop):
    shop.plan("unlabelled", RIGHT, [{"input": {"id": 1}, "split": "seen"}])
    assert exported(shop, "sft") == []
    shop.cli("revise", "--replies", shop.replies(thank=RIGHT))
    (row,) = exported(shop, "sft")
    assert [message["role"] for message in row["messages"]] == ["system", "user", "assistant"]
    assert "Thank customers" in row["messages"][1]["content"]
    assert row["messages"][2]["content"] == f"```python\n{RIGHT}```"


def test_preferences_pair_the_old_version_with_the_accepted_one_until_it_is_rolled_back(shop):
    project = Reviser(shop.root)
    project.revise(replies=shop.replies(thank=RIGHT))
    project.promote()
    (row,) = exported(shop, "preferences")
    assert RIGHT in row["chosen"][0]["content"] and WRONG in row["rejected"][0]["content"]
    project.rollback("thank")
    assert project.preferences() == project.sft() == []


def test_nothing_unseen_is_run_or_leaves(shop):
    hidden = {"input": {"id": 2, "note": "CANARY"}, "split": "unseen", "expect": {"output": "x"}}
    shop.plan("thank", RIGHT, [VARIANTS[0], hidden])
    project = Reviser(shop.root)
    rows = project.sft() + project.prompts()
    assert len(rows) == 2 and "CANARY" not in json.dumps(rows)
    assert shop.sql("SELECT DISTINCT split FROM runs") == [{"split": "seen"}]
    with project.reward() as reward:
        assert reward(completions=[RIGHT], plan=["thank"]) == [1]


def test_the_reward_is_the_share_of_seen_variants_passed(shop):
    shop.plan("unlabelled", RIGHT, [{"input": {"id": 1}, "split": "seen"}])
    chat = [{"role": "assistant", "content": fenced(WRONG)}]
    completions = [fenced(RIGHT), chat, "Hello!", "", "import os\n" + RIGHT, RIGHT]
    with Reviser(shop.root).reward() as reward:
        plans = ["thank"] * 5 + ["unlabelled"]
        scores = reward(prompts=[""] * 6, completions=completions, plan=plans, trainer_state=None)
        assert scores == [1, 0.6, 0, 0, 0, None]
        with pytest.raises(InputError, match="a `plan` for each completion"):
            reward(completions=completions)
    assert not (shop.root / ".reviser").exists()


@pytest.mark.skipif(not os.environ.get("REVISER_TEST_TRAINING"), reason="needs torch and trl")
def test_real_trainers_take_the_data_and_the_reward(shop, tmp_path):
    """A tiny random model learns the exported plan by heart, so its samples then earn a reward."""
    import datasets
    import transformers
    import trl

    project = Reviser(shop.root)
    project.revise(replies=shop.replies(thank=RIGHT))
    files = {kind: exported(shop, kind) for kind in ("sft", "preferences")}
    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    texts = [message["content"] for message in files["sft"][0]["messages"]]
    tokenizer = tokenizer.train_new_from_iterator(texts, 700)
    transformers.set_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    ends = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    model = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=len(tokenizer), num_attention_heads=2, **shape, **ends)
    )

    def train(kind, rows, steps, extra=(), **settings):
        common = {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no"}
        args = getattr(trl, f"{kind}Config")(
            tmp_path / kind, max_steps=steps, logging_steps=1, **common, **settings
        )
        data = datasets.Dataset.from_list(rows)
        trainer = getattr(trl, f"{kind}Trainer")(
            str(tmp_path / "model"),
            args=args,
            train_dataset=data,
            processing_class=tokenizer,
            **dict(extra),
        )
        trainer.train()
        return trainer, trainer.state.log_history[:steps]

    model.save_pretrained(tmp_path / "model")
    trainer, log = train("SFT", files["sft"], 150, learning_rate=0.01)
    assert log[-1]["loss"] < log[0]["loss"] / 10
    trainer.save_model(tmp_path / "model")
    _, log = train("DPO", files["preferences"], 3, learning_rate=0.001)
    assert log[-1]["loss"] < log[0]["loss"]
    with project.reward() as reward:
        sizes = {"num_generations": 4, "per_device_train_batch_size": 4}
        _, log = train(
            "GRPO",
            project.prompts(),
            3,
            {"reward_funcs": reward},
            max_completion_length=120,
            **sizes,
        )
    assert max(step["rewards/seen_accuracy/mean"] for step in log) > 0
