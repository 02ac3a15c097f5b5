"""Reach the Docker daemon, or say why not."""

import shutil

import docker
from docker.errors import DockerException

from bbench.errors import UsageError

# The SDK lets the connection errors of requests through, and those are OSErrors.
FAULTS = (DockerException, OSError)
INSTEAD = "`--engine upstream` runs the same code without Docker."


def connect() -> docker.DockerClient:
    """A client for the daemon that DOCKER_HOST or the current Docker context names."""
    try:
        return docker.from_env()  # asks the daemon for its version
    except FAULTS as error:
        raise UsageError(f"{_diagnose(str(error))} {INSTEAD}") from None


def _diagnose(error: str) -> str:
    # The SDK buries the operating system's error under three others, and only their text keeps it.
    if "PermissionError" in error:
        return (
            "You are not allowed to use the Docker daemon. Join its group (`sudo usermod -aG docker $USER`) "
            "and log in again, or use rootless Docker."
        )
    if "FileNotFoundError" in error and not shutil.which("docker"):
        return "Docker is not installed. Install it: https://docs.docker.com/get-docker/."
    if "FileNotFoundError" in error or "Connection refused" in error:
        return (
            "The Docker daemon is not running. Start it (`sudo systemctl start docker`, or Docker Desktop), "
            "and check DOCKER_HOST and `docker context show`."
        )
    return f"Cannot talk to the Docker daemon: {error}. Check DOCKER_HOST and `docker info`."
