"""Every call into NetLogo, checked against the source of each of its tags from 6.4.0 on.

Set NETLOGO_SOURCE to a clone of github.com/NetLogo/NetLogo. A member must have the signature that
it has in one of `TESTED_TAGS`, on which the other tests have run.
"""

import ast
import functools
import os
import re

import pytest

from tests.support.netlogo_source import SourceTree, list_tags
from tests.support.paths import PROJECT_DIRECTORY

REPOSITORY = os.environ.get("NETLOGO_SOURCE")
TESTED_TAGS = ("v6.4.0", "v7.0.4")
BRIDGE_DIRECTORY = PROJECT_DIRECTORY / "bridge"
# The declaring class, then each member with its parameter count. "|" separates alternatives.
MEMBER_TABLE = """
agent.AgentManagement|agent.World|agent.CoreWorld indexOfVariable/2 observerOwnsNameAt/1
agent.ObserverManagement getObserverVariableByName/1 setObserverVariableByName/2
agent.DimensionManagement|agent.World2D equalDimensions/1 setDimensionVariable/3 getDimensions
agent.Constraints constraint/1
agent.ChooserConstraint acceptedValues
api.Agent id kind getVariable/1 setVariable/2
api.AgentSet agents count
api.Argument get getString getDouble getBoolean getList getAgent getAgentSet getSymbol
api.Command perform/2
api.Reporter report/2
api.Context getAgent getRNG attachCurrentDirectory/1
api.ClassManager runOnce/1 load/1 unload/1 clearAll exportWorld importWorld/3
core.Dump logoObject/1
api.Exceptions setHandler/1 handle/1
api.ExtensionException new/1
api.ExtensionManager loadedExtensions
api.JobOwner random
api.LabProtocol name countRuns
api.MersenneTwisterFast nextInt setSeed/1 clone
api.PlotCompilationErrorAction Ignore
api.PlotCompilationErrorActionJ IGNORE
api.PrimitiveManager addPrimitive/2
api.ReporterLogoThunk call
api.SimpleJobOwner new/3
api.Workspace world behaviorSpaceRunNumber behaviorSpaceRunNumber/1 getModelFileName
api.Workspace getExtensionManager dispose lastLogoException clearLastLogoException
api.WorldResizer setDimensions/1
api.World observer turtles patches links ticks program
agent.World|agent.CoreWorld mainRNG
core.CompilerException filename start
core.ExtensionObject dump/3
core.LogoList fromJava/1 javaIterable toJava
core.Primitive getSyntax
core.Program interfaceGlobals globals
core.SyntaxJ commandSyntax/1 reporterSyntax/2 reporterSyntax/4
core.Token text
core.SourceLocatable filename start
headless.BehaviorSpaceCoordinator protocolsFromModel/1|protocolsFromModel/2
headless.HeadlessWorkspace newInstance newLab open/2 halt
headless.Main setHeadlessProperty
lab.Worker compile/1 addTableWriter/3 addListener/1 run/3
nvm.Activation procedure parent
nvm.Context activation
nvm.EngineException responsibleInstructionOrNull context
nvm.FileManager attachPrefix/1 openFile/1 setPrefix/1 prefix closeAllFiles
nvm.Instruction token
nvm.LabInterface newWorker/1 measurementsTaken/4 runtimeError/3
nvm.Procedure name isLambda
nvm.LiftedLambda parent
nvm.Workspace behaviorSpaceExperimentName behaviorSpaceExperimentName/1 fileManager procedures
nvm.Workspace compileCommands/1 runCompiledCommands/2 setShouldUpdatePlots/1
workspace.Evaluating command/1 report/1 readFromString/1
workspace.AbstractWorkspaceScala seedRNGs/1 setPlotCompilationErrorAction/1
workspace.Evaluator new/1 makeReporterThunk/3
workspace.ExtendableWorkspace attachModelDir/1
workspace.ExtensionManager workspace addLoader/1
workspace.JarLoader new/1
"""
MEMBER_TABLES_BY_FIRST_VERSION = {
    "6.4": MEMBER_TABLE,
    "7.0": """
        fileformat.FileFormat standardAnyLoader/3
        api.AbstractModelLoader readModel/2 sourceString/2""",
    "7.1": "api.LabProtocol errorBehavior IgnoreErrors",
}
# Differences that the callers allow for: the keys of `procedures` are not read.
VARYING_MEMBERS = {"procedures"}
# `Worker.run` has a fourth parameter in these prereleases, so `experiment` fails with an error.
EARLY_PRERELEASES = ("7.0.0-internal1", "7.0.0-beta0", "7.0.0-beta1")
# Methods of Java, Scala and JPype.
OTHER_NAMES = {
    *("attachAsDaemon", "contains", "currentThread", "getClass", "getDeclaredField", "getMessage"),
    *("getName", "getSystemClassLoader", "hasNext", "head", "isDefined", "isEmpty", "isJVMStarted"),
    *("keySet", "length", "mkString", "setAccessible", "setContextClassLoader", "startJVM"),
    *("tail", "toArray", "valuesIterator"),
}


def iterate_members(tag):
    for version, table in MEMBER_TABLES_BY_FIRST_VERSION.items():
        if version <= tag.removeprefix("v"):
            for class_names, *members in map(str.split, table.strip().splitlines()):
                yield from ((class_names, member) for member in members)


@functools.cache
def read_signatures(tag):
    tree = SourceTree(REPOSITORY, tag)
    return {
        (class_names, members): {
            signature
            for class_name in class_names.split("|")
            for name, _, count in (member.partition("/") for member in members.split("|"))
            for signature in tree.find_signatures(class_name, name, int(count or 0))
        }
        for class_names, members in iterate_members(tag)
    }


def list_called_names():
    """List the names in the stubs and in reflective calls, and the Java calls of the host."""
    names = []
    for path in (BRIDGE_DIRECTORY / "extension/signatures").rglob("*.java"):
        names += re.findall(r" ([a-z]\w*)\(", path.read_text(encoding="utf-8"))
    for path in (BRIDGE_DIRECTORY / "extension/src").rglob("*.java"):
        pattern = (
            r'(?:(?:invoke|findMethod)\([^;"]*?, |\), |getMethod\(|getName\(\).equals\()"(\w+)"'
        )
        names += re.findall(pattern, path.read_text(encoding="utf-8"))
    for directory in ("host", "adapters"):
        for path in (BRIDGE_DIRECTORY / "pyimos_bridge" / directory).glob("*.py"):
            attributes = [
                getattr(node, "attr", "") for node in ast.walk(ast.parse(path.read_bytes()))
            ]
            names += filter(re.compile("[a-z]+[A-Z]").match, attributes)
    return names


def test_member_table_lists_every_called_name():
    listed_names = set(re.findall(r"\w+", " ".join(MEMBER_TABLES_BY_FIRST_VERSION.values())))
    called_names = set(list_called_names())
    assert {"getVariable", "addTableWriter", "runCompiledCommands"} <= called_names
    assert called_names - listed_names - OTHER_NAMES == set()


@pytest.mark.skipif(not REPOSITORY, reason="NETLOGO_SOURCE does not name a clone of NetLogo.")
@pytest.mark.parametrize("tag", list_tags(REPOSITORY) if REPOSITORY else ["none"])
def test_called_members_have_tested_signatures(tag):
    references = list(map(read_signatures, TESTED_TAGS))
    mismatches = {}
    for key, signatures in read_signatures(tag).items():
        expected = [reference[key] for reference in references if key in reference]
        has_changed = expected and signatures not in expected and key[1] not in VARYING_MEMBERS
        if not signatures or has_changed:
            mismatches[key] = signatures, expected
    expected_keys = [("lab.Worker", "run/3")] if tag in EARLY_PRERELEASES else []
    assert list(mismatches) == expected_keys, mismatches
