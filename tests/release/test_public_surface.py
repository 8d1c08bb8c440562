"""What `import habitus` gives."""

import subprocess
import sys
from typing import Literal, get_origin

import habitus

HOSTS = ("pydantic_ai", "langchain", "openai_agents", "claude")
MODULES = ("habitus", "habitus.testing", "habitus.web", *(f"habitus.hosts.{host}" for host in HOSTS))
# Users get these from another call, and never construct them.
HANDLES = (
    "App Approvals Background HostOperations HostScope Memories ModelTools Observer Owner Prompt Sink "
    "SinkOwner Turn"
)


def test_every_export_names_the_public_module():
    exports = [getattr(habitus, name) for name in habitus.__all__]
    assert {each.__module__ for each in exports if get_origin(each) is not Literal} == {"habitus"}


def test_a_system_without_file_locks_is_refused_in_one_sentence():
    program = "import sys; sys.modules['fcntl'] = None; import habitus"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("ImportError: Habitus does not support Windows")
