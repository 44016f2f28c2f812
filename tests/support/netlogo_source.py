"""Reading declarations from the tags of a clone of NetLogo's repository."""

import io
import re
import subprocess
import tarfile

SOURCE_DIRECTORIES = [
    f"{project}/src/main"
    for project in ("netlogo-core", "netlogo-gui", "parser-core", "parser-jvm")
]
COMMENT_PATTERN = re.compile(r"/\*.*?\*/|(?<!:)//[^\n]*", re.S)
TYPE_PATTERN = r"[\w.]+(?:[\[<][^=\n{]*[\]>])?"


def run_git(repository, *arguments):
    return subprocess.check_output(["git", "-C", repository, *arguments])


def list_tags(repository):
    """List the version tags from 6.4.0 on, one for each commit, oldest first."""
    arguments = ["tag", "--contains", "v6.4.0", "--sort=creatordate", "--list", "v[0-9]*", "7.*"]
    return run_git(repository, *arguments).decode().split()


class SourceTree:
    """The Scala and Java files of one tag."""

    def __init__(self, repository, tag):
        data = run_git(repository, "archive", tag, *SOURCE_DIRECTORIES)
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            self._texts = [
                archive.extractfile(member).read().decode(errors="replace")
                for member in archive
                if member.name.endswith((".scala", ".java"))
            ]

    def read_class(self, name):
        """Return the files that declare `name`, such as "api.Agent", without their comments."""
        package, _, simple_name = name.rpartition(".")
        declaration = re.compile(rf"\b(class|trait|object|interface)\s+{simple_name}\b")
        header = re.compile(rf"^package org\.nlogo\.{package};?\s*$", re.M)
        texts = (text for text in self._texts if simple_name in text and header.search(text))
        return "\n".join(
            COMMENT_PATTERN.sub("", text) for text in texts if declaration.search(text)
        )

    def find_signatures(self, class_name, member, parameter_count):
        """Return the (parameter types, result type) of each such member. "new" is a constructor."""
        text = self.read_class(class_name)
        name = f"(?:{class_name.rpartition('.')[2]}|this)" if member == "new" else member
        signatures = set()
        # Scala's methods, fields and constructors, and the parameters of a case class.
        scala_pattern = rf"(?:def|val|var|class|object)\s+{name}\b(?!_)|[(,]\s*{name}(?=\s*:)"
        for match in re.finditer(scala_pattern, text):
            parameters, rest = _split_parameters(text[match.end() :])
            types = [item.split(":", 1)[1].split(" = ")[0] for item in parameters]
            result = re.match(rf"\s*:\s*({TYPE_PATTERN})", rest)
            signatures.add(_normalize_signature(types, result[1] if result else ""))
        for match in re.finditer(rf"public\s+(?:\w+\s+)*?({TYPE_PATTERN})\s+{name}(?=\()", text):
            parameters, _ = _split_parameters(text[match.end() :])
            signatures.add(
                _normalize_signature([item.rsplit(None, 1)[0] for item in parameters], match[1])
            )
        return {signature for signature in signatures if len(signature[0]) == parameter_count}


def _split_parameters(text):
    """Return the items of the parenthesized list with which `text` starts, and the rest."""
    if not re.match(r" *\(", text):
        return [], text
    items, depth, start = [], 0, text.index("(") + 1
    for index, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if (character, depth) in ((",", 1), (")", 0)):
            items.append(text[start:index].strip())
            start = index + 1
            if not depth:
                break
    return list(filter(None, items)), text[start:]


def _normalize_signature(parameter_types, result_type):
    """Remove spaces and qualifiers. Scala 2 may omit the result type Unit."""
    *parameters, result = (re.sub(r"\s|\w+\.", "", t) for t in (*parameter_types, result_type))
    return tuple(parameters), result.replace("Unit", "")
