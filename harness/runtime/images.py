"""Build and pull images. An image is built again only when what goes into it has changed."""

import io
import json
import os
import re
import tarfile
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from string import Template
from typing import IO, Any

from docker import APIClient
from docker.errors import DockerException, NotFound
from docker.utils import parse_repository_tag
from urllib3.exceptions import HTTPError

from harness.console import say
from harness.files import digest
from harness.runtime.base import SetupFailed
from harness.runtime.recipes import DOCKERFILE, Recipe, sdk_recipe
from harness.runtime.sources import Files, is_executable

ENGINE_ERRORS = (DockerException, OSError, HTTPError)  # from the SDK, `requests`, and a stream that broke off
_SOURCES_LABEL = "org.mqa-harness.sources"
_BASES_LABEL = "org.mqa-harness.bases"

Image = Mapping[str, Any]
"""As ``docker image inspect`` gives it."""


def inspect(api: APIClient, name: str) -> Image:
    image: Image = api.inspect_image(name)  # type: ignore[no-untyped-call]
    return image


def find(api: APIClient, name: str) -> Image | None:
    try:
        return inspect(api, name)
    except NotFound:
        return None


def pull(api: APIClient, name: str) -> Image:
    """The image of this name, pulled if the engine does not have it."""
    if image := find(api, name):
        return image
    say(f"Pulling {name}")
    repository, tag = parse_repository_tag(name)
    # A failure shows only in the stream, so it must be read.
    _read_stream(api.pull(repository, tag or "latest", stream=True, decode=True), f"pull {name}")
    return inspect(api, name)


def obtain(api: APIClient, recipe: Recipe) -> Image:
    """The recipe's image, built or pulled unless the engine has it."""
    try:
        return current(api, recipe) or (_build(api, recipe) if recipe.files else pull(api, recipe.name))
    except ENGINE_ERRORS as error:
        raise SetupFailed(f"could not get the image {recipe.name}: {explain(error)}") from None


def current(api: APIClient, recipe: Recipe) -> Image | None:
    """The recipe's image, if the engine has it and nothing that goes into it has changed."""
    image = find(api, recipe.name)
    if not image or not recipe.files:
        return image
    sdk = current(api, sdk_recipe()) if recipe.uses_sdk else None
    labels = image["Config"].get("Labels") or {}
    same = labels.get(_SOURCES_LABEL) == digest(recipe.content, _arguments(recipe, sdk))
    return image if same and not _a_base_changed(api, labels) else None


def save(api: APIClient, image: Image, archive: Path) -> None:
    """As ``docker save`` does."""
    with archive.open("wb") as file:
        file.writelines(api.get_image(image["Id"]))


def explain(error: Exception) -> str:
    return str(getattr(error, "explanation", None) or error)


def _arguments(recipe: Recipe, sdk: Image | None) -> dict[str, str]:
    return {
        **({"HARNESS_SDK": sdk["Id"]} if sdk else {}),
        **({"HARNESS_DEVICE": recipe.device} if recipe.device else {}),
    }


def _build(api: APIClient, recipe: Recipe) -> Image:
    name, files = recipe.name, recipe.files
    arguments = _arguments(recipe, obtain(api, sdk_recipe()) if recipe.uses_sdk else None)
    sources = digest(recipe.content, arguments)
    say(f"Building {name}")
    bases = {base: pull(api, base)["Id"] for base in _bases(files[DOCKERFILE].read_text(errors="replace"))}
    with tempfile.TemporaryFile() as context:
        _pack(files, context)
        stream = api.build(
            fileobj=context,
            custom_context=True,
            dockerfile=DOCKERFILE,
            tag=name,
            buildargs=arguments,
            labels={_SOURCES_LABEL: sources, _BASES_LABEL: json.dumps(bases)},
            network_mode=os.environ.get("HARNESS_BUILD_NETWORK"),
            rm=True,
            forcerm=True,
            decode=True,
        )
        events = _read_stream(stream, f"build {name}")
    # By id, not by name: another run may have moved the name since.
    built = [event["aux"]["ID"] for event in events if "ID" in event.get("aux", {})]
    image = inspect(api, built[-1] if built else name)
    if (image["Config"].get("Labels") or {}).get(_SOURCES_LABEL) != sources:
        raise SetupFailed(f"could not build {name}: the engine stopped before the end.")
    return image


def _bases(dockerfile: str) -> list[str]:
    """The images that its FROM lines name, as far as its own defaults tell. The SDK's is in the sources."""
    flags = re.MULTILINE | re.IGNORECASE
    defaults = dict(re.findall(r"""^\s*ARG\s+(?!HARNESS_)(\w+)=["']?([^\s"']+)""", dockerfile, flags))
    stages = {"scratch", *map(str.lower, re.findall(r"^\s*FROM\s.*\sAS\s+(\S+)", dockerfile, flags))}
    named = re.findall(r"^\s*FROM\s+(?!--)(\S+)", dockerfile, flags)
    names = (Template(name).safe_substitute(defaults) for name in named)
    return [name for name in names if "$" not in name and name.lower() not in stages]


def _a_base_changed(api: APIClient, labels: Mapping[str, str]) -> bool:
    """Only what the engine holds is looked at, so that a run needs no network."""
    used = json.loads(labels.get(_BASES_LABEL, "{}"))
    return any((base := find(api, name)) and base["Id"] != used[name] for name in used)


def _pack(files: Files, context: IO[bytes]) -> None:
    """Whatever the host's umask, every user of the image can read the files."""
    with tarfile.open(fileobj=context, mode="w") as archive:
        # The engine drops these two from the context when they are listed, so COPY does not take them.
        ignored = f"{DOCKERFILE}\n.dockerignore\n".encode()
        entry = tarfile.TarInfo(".dockerignore")
        entry.size = len(ignored)
        archive.addfile(entry, io.BytesIO(ignored))
        for name in sorted(files.keys() - {".dockerignore"}):
            path = files[name]
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = path.stat().st_size, 0o755 if is_executable(path) else 0o644
            with path.open("rb") as file:
                archive.addfile(entry, file)
    context.seek(0)


def _read_stream(stream: Iterable[Mapping[str, Any]], action: str) -> list[Mapping[str, Any]]:
    events: list[Mapping[str, Any]] = []
    for event in stream:
        if error := event.get("error") or event.get("errorDetail", {}).get("message"):
            log = "".join(earlier.get("stream", "") for earlier in events)
            raise SetupFailed(f"could not {action}: {error.strip()}", log)
        events.append(event)
    return events
