"""Compiling the package, one assembly for each asmdef, against the stand-in for Unity."""

import json
import os
import re
import subprocess
from pathlib import Path

TESTS_DIRECTORY = Path(__file__).parent
PACKAGE = TESTS_DIRECTORY.parents[1] / "unity_package"
SAMPLE = PACKAGE / "Samples~" / "BananaCollector"
ENVIRONMENT = os.environ | {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_EnableDiagnostics": "0",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "0",  # or sensors would sort ordinally
    "DOTNET_TieredPGO": "0",
    "DOTNET_gcServer": "0",
}


def find_sources(asmdef):
    """Return the source files below `asmdef`, excluding those of nested asmdefs."""
    nested_directories = [path.parent for path in asmdef.parent.rglob("*.asmdef") if path != asmdef]
    return [
        source
        for source in asmdef.parent.rglob("*.cs")
        if not any(map(source.is_relative_to, nested_directories))
    ]


def get_version_defines(asmdef, installed):
    """Yield the symbols that `asmdef` defines, given `installed` versions by package name."""

    def parse_version(text):
        return [int(number) for number in text.split(".")]

    for rule in json.loads(asmdef.read_text()).get("versionDefines", []):
        minimum, upper_bound = re.fullmatch(
            r"\[?([\d.]+)(?:,([\d.]+)\))?", rule["expression"]
        ).groups()
        version = installed.get(rule["name"])
        if version and parse_version(minimum) <= parse_version(version) < parse_version(
            upper_bound or "9999"
        ):
            yield rule["define"]


class Compiler:
    """Calls the SDK's csc itself, so that nothing is restored and no build server is left.

    The stand-in is written for ML-Agents 4. For another version, `replacements` maps its
    identifiers to that version's.
    """

    def __init__(self, dotnet, output_directory, ml_agents="4.1.0", replacements=None):
        self.dotnet, self.output_directory = dotnet, output_directory
        self.installed, self._replacements = {"com.unity.ml-agents": ml_agents}, replacements or {}
        csc = max(dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll"))
        self._csc = [dotnet, csc, "-nologo", "-noconfig", "-warnaserror", "-optimize"]
        # The SDK ships .NET Standard 2.0, all of which is in Unity's 2.1.
        self._standard = csc.parents[2] / "ref" / "netstandard.dll"
        self._runtime = max(dotnet.parent.glob("packs/Microsoft.NETCore.App.Ref/*/ref/net*"))

    def compile_library(self, name, sources, references=(), defines=""):
        options = ["-target:library", "-langversion:9", f"-reference:{self._standard}"]
        self._compile(
            name, sources, references, [*options, *(f"-define:{define}" for define in defines)]
        )

    def compile_assembly(self, asmdef):
        fields = json.loads(asmdef.read_text())
        references = [name for name in fields["references"] if name.startswith("AbcRl")]
        if not fields.get("noEngineReferences"):
            references += ["StandIn", "StandIn.Editor"]
        defines = ["UNITY_EDITOR", *get_version_defines(asmdef, self.installed)]
        self.compile_library(fields["name"], find_sources(asmdef), references, defines)

    def compile_stand_in(self):
        self.compile_library("StandIn", self._copy_sources("stand_in/engine"))

    def compile_harness(self):
        """Build everything, and return the command that runs it."""
        self.compile_stand_in()
        self.compile_library("StandIn.Editor", self._copy_sources("stand_in/editor"), ["StandIn"])
        for directory in (
            PACKAGE / "Runtime/Core",
            PACKAGE / "Runtime",
            PACKAGE / "Editor",
            SAMPLE,
        ):
            self.compile_assembly(next(directory.glob("*.asmdef")))
        assemblies = [path.stem for path in self.output_directory.glob("*.dll")]
        framework = [f"-reference:{path}" for path in self._runtime.glob("*.dll")]
        self._compile("Harness", self._copy_sources("harness"), assemblies, framework)
        version = {"name": "Microsoft.NETCore.App", "version": f"{self._runtime.name[3:]}.0"}
        config = json.dumps({"runtimeOptions": {"framework": version}})
        (self.output_directory / "Harness.runtimeconfig.json").write_text(config)
        return self.command

    @property
    def command(self):
        return [self.dotnet, self.output_directory / "Harness.dll"]

    def _copy_sources(self, directory):
        """Copy the sources in a test `directory`, apply the replacements, and return the paths."""
        (self.output_directory / directory).mkdir(parents=True, exist_ok=True)
        for source in (TESTS_DIRECTORY / directory).glob("*.cs"):
            text = source.read_text("utf-8")
            for old, new in self._replacements.items():
                text = text.replace(old, new)
            (self.output_directory / directory / source.name).write_text(text, "utf-8")
        return (self.output_directory / directory).glob("*.cs")

    def _compile(self, name, sources, references, options):
        references = [
            f"-reference:{self.output_directory / f'{reference}.dll'}" for reference in references
        ]
        command = [
            *self._csc,
            f"-out:{self.output_directory / f'{name}.dll'}",
            *options,
            *references,
            *sources,
        ]
        process = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
        assert process.returncode == 0, (
            f"{name} does not compile:\n{process.stdout}{process.stderr}"
        )
