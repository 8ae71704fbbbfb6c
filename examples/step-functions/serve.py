"""Start moto's imitation of AWS on 127.0.0.1, on port MOTO_PORT (5055 by default)."""

import os
import threading

os.environ.setdefault("MOTO_PORT", "5055")
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1,localhost"


def main():
    from moto.core.config import default_user_config
    from moto.server import ThreadedMotoServer

    # By default moto only stores state machines.
    default_user_config["stepfunctions"] = {"execute_state_machine": True}
    ThreadedMotoServer("127.0.0.1", int(os.environ["MOTO_PORT"]), verbose=False).start()
    print(f"moto is on 127.0.0.1:{os.environ['MOTO_PORT']}; stop it with Ctrl-C", flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    main()
