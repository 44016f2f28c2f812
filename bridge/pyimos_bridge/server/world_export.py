"""The imos section of an `export-world` file: a header row, then one row per learner.

The header row holds the shared learners, to which the agents' rows refer by index.
"""

import base64
from typing import Annotated, Any

import msgspec

from pyimos.core.errors import InputError
from pyimos.core.interactions import Interaction, Interactions
from pyimos.core.versioned_json import VersionedDocument, decode_versioned_json, wrap_decode_errors
from pyimos.learners.serialization import (
    deserialize_learner,
    migrate_imos_options,
    serialize_learner,
)
from pyimos.traces.columns import validate_custom_columns
from pyimos.traces.decision_log import DecisionLog
from pyimos_bridge.state.agent import Agent, LearnerSpec
from pyimos_bridge.state.workspace_state import WorkspaceState

FORMAT_NAME = "pyimos-world"
FORMAT_VERSION = 2
HEADER_ROW_NAME = "pyimos"

_StoredCount = Annotated[int, msgspec.Meta(ge=0, le=10**15)]
_Scalar = str | float | bool


class _SharedLearner(msgspec.Struct):
    names: list[str]
    learner: msgspec.Raw  # in the format of a learner file


class _ExportedEpisode(msgspec.Struct):
    number: _StoredCount
    last_choice: tuple[tuple[_Scalar, ...], _Scalar] | None
    decision: list[int] | None
    reward: float


class _ExportHeader(VersionedDocument, omit_defaults=True):
    column_variables: dict[str, str] = msgspec.field(name="columns")
    map_rows: list[str] | None = msgspec.field(name="map")
    shared_learners: list[_SharedLearner] = msgspec.field(default_factory=list)


class _ExportedAgent(msgspec.Struct, omit_defaults=True):
    learner_spec: LearnerSpec | None = msgspec.field(name="recipe")
    learner: msgspec.Raw  # in the format of a learner file
    interactions: list[Interaction]
    progress: tuple[_StoredCount, _StoredCount] | None  # (steps, phase); None before imos:start
    total_proclivity: float = msgspec.field(name="total")
    recent_proclivities: list[float] = msgspec.field(name="recent")
    episode: _ExportedEpisode | None = None  # only with the observation-first interface
    shared_index: _StoredCount | None = None  # replaces `learner`


def export_rows(state: WorkspaceState, agent_names: list[tuple[int, str]]) -> list[tuple[str, str]]:
    """Return (row name, payload) rows for `agent_names`, a list of (agent key, name)."""
    recording = state.recording
    shared_learners: list[_SharedLearner] = []
    shared_indices: dict[int, int] = {}  # by the learner's id
    for name, learner in state.shared_learners.items():
        index = shared_indices.setdefault(id(learner), len(shared_learners))
        if index == len(shared_learners):
            shared_learners.append(_SharedLearner([], msgspec.Raw(serialize_learner(learner))))
        shared_learners[index].names.append(name)
    header = _ExportHeader(
        FORMAT_NAME, FORMAT_VERSION, recording.column_variables, recording.map_rows, shared_learners
    )
    rows = [(HEADER_ROW_NAME, _encode_payload(header))]
    for key, name in sorted(agent_names):
        agent = state.agents[key]
        if agent.has_learner:
            exported = _export_agent(agent, shared_indices.get(id(agent.learner_instance)))
            rows.append((name, _encode_payload(exported)))
    return rows


def import_rows(state: WorkspaceState, rows: list[tuple[int | None, str, str]]) -> None:
    """Restore the trace settings and the learners from (agent key, row name, payload) `rows`."""
    source = "The imos section of this world file"
    if not rows or rows[0][1] != HEADER_ROW_NAME:
        raise InputError(f"{source} was not written by pyimos.")
    data = _decode_base64(rows[0][2], source)
    header = decode_versioned_json(
        data, _ExportHeader, FORMAT_NAME, FORMAT_VERSION, source, "a pyimos export"
    )
    validate_custom_columns(header.column_variables)
    state.set_trace_columns(header.column_variables)
    state.recording.map_rows = header.map_rows
    shared_learners = []
    for shared in header.shared_learners:
        learner = deserialize_learner(bytes(shared.learner), "An exported shared learner")
        shared_learners.append(learner)
        state.shared_learners.update(dict.fromkeys(shared.names, learner))
    for key, name, payload in rows[1:]:
        source = f"The exported learner of ({name})"
        if key is None:
            raise InputError(f"{source} has no agent in the imported world.")
        data = _decode_base64(payload, source)
        with wrap_decode_errors(source, RecursionError):
            exported = msgspec.json.decode(data, type=_ExportedAgent)
        spec = exported.learner_spec
        if header.version == 1 and spec is not None and spec.name == "imos":
            migrate_imos_options(spec.options, spec.seed)
        _restore_agent(state, state.agents[key], exported, shared_learners, source)
    state.resume_recording()  # the file holds no directory, so it cannot redirect writes


def _export_agent(agent: Agent, shared_index: int | None) -> _ExportedAgent:
    has_own_learner = agent.learner_spec is None and shared_index is None
    decider, log, episode = agent.decider, agent.log, None
    if decider is not None and isinstance(log, DecisionLog):
        decision, reward = decider.episode.decision, decider.episode.reward
        episode = _ExportedEpisode(log.episode_number, decider.last_choice, decision, reward)
    return _ExportedAgent(
        agent.learner_spec,
        msgspec.Raw(serialize_learner(agent.learner_instance) if has_own_learner else b"null"),
        list(agent.interactions),
        None if log is None else log.get_progress(),
        agent.total_proclivity,
        list(agent.recent_proclivities),
        episode,
        shared_index,
    )


def _restore_agent(
    state: WorkspaceState,
    agent: Agent,
    exported: _ExportedAgent,
    shared_learners: list[Any],
    source: str,
) -> None:
    if exported.learner_spec is not None:
        agent.create_learner(exported.learner_spec)
        agent.declared_interactions = Interactions(exported.interactions)
    elif exported.shared_index is not None:
        with wrap_decode_errors(source):
            agent.set_learner(shared_learners[exported.shared_index])
    else:
        learner = deserialize_learner(bytes(exported.learner), source)
        agent.set_learner(learner, exported.interactions)
    if (episode := exported.episode) is not None:
        decider = agent.make_decider()
        decider.last_choice = episode.last_choice
        decider.episode.decision, decider.episode.reward = episode.decision, episode.reward
        shared_name = state.find_shared_name(decider.learner)
        log = agent.start_deciding(decider, shared_name, exported.progress or (0, 1))
        log.episode_number = episode.number
    elif exported.progress is not None:
        agent.start(exported.progress)
    agent.total_proclivity = exported.total_proclivity
    agent.recent_proclivities.extend(exported.recent_proclivities)


def _encode_payload(value: Any) -> str:
    # Base64 is unaffected by NetLogo's quoting and by a round trip through a spreadsheet.
    return base64.b64encode(msgspec.json.encode(value)).decode()


def _decode_base64(payload: str, source: str) -> bytes:
    with wrap_decode_errors(source):
        return base64.b64decode(payload)
