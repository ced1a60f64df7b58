"""Implements `make dist`.

It turns the output of `sam build` into a zip and a template with no transform, which a StackSet can deploy.
"""

import hashlib
import io
import json
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path
from typing import Any

from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

DIST = Path("dist")
BINARY = Path(".aws-sam/build/EventFunction/bootstrap")


def zipped(binary: bytes) -> bytes:
    """Returns a zip with a fixed timestamp, so that the same build always gives the same release name."""
    entry, archive = zipfile.ZipInfo("bootstrap"), io.BytesIO()
    entry.external_attr = 0o100755 << 16
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr(entry, binary, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def include(node: dict[str, Any]) -> Any:
    """Replaces an AWS::Include transform with the JSON file that it names."""
    location = node.get("Fn::Transform", {}).get("Parameters", {}).get("Location")
    return json.loads(Path(location).read_text()) if location else node


def without_transforms(template: dict[str, Any], architecture: str, code_key: str) -> str:
    parameters = template["Parameters"]
    parameters["Architecture"] |= {"Default": architecture, "AllowedValues": [architecture]}
    parameters["CodeBucket"] = {"Type": "String", "Description": f"A bucket in this region that holds {code_key}."}
    template["Globals"]["Function"]["CodeUri"] = {"Bucket": {"Ref": "CodeBucket"}, "Key": code_key}
    return json.dumps(Translator(None, Parser()).translate(template, {}), indent=1) + "\n"


def main(architecture: str) -> None:
    source = json.dumps(yaml_parse(Path("template.yaml").read_text()))
    template, code = json.loads(source, object_hook=include), zipped(BINARY.read_bytes())
    version = tomllib.loads(Path("Cargo.toml").read_text())["package"]["version"]
    # The name includes a hash, because CloudFormation notices new code only if its file name changes.
    release = f"{version}-{architecture}-{hashlib.sha256(code + json.dumps(template).encode()).hexdigest()[:10]}"
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    (DIST / f"cfn-medic-{release}.zip").write_bytes(code)
    (DIST / f"cfn-medic-{release}.json").write_text(
        without_transforms(template, architecture, f"cfn-medic-{release}.zip")
    )
    print(f"Release={release}")


if __name__ == "__main__":
    main(sys.argv[1])
