"""The domains of Veness et al. (2011), "A Monte-Carlo AIXI Approximation", except Pacman."""

import itertools
from collections.abc import Iterator, Sequence

from classic_models import Model, build_model

Cell = tuple[int, int]
MOVE_OFFSETS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


def build_maze(
    rows: Sequence[str],
    actions: Sequence[str],
    *,
    goal_reward: float = 1,
    step_reward: float = 0,
    collision_reward: float = 0,
    has_wall_sensor: bool = False,
) -> Model:
    """Build a maze from ``rows``, where ``#`` is a wall and ``G`` is the goal.

    Entering the goal moves the agent to a uniformly random non-goal cell in the same step.
    """
    cells = {
        (row, column): symbol
        for row, line in enumerate(rows)
        for column, symbol in enumerate(line)
        if symbol != "#"
    }
    start_cells = [cell for cell, symbol in cells.items() if symbol != "G"]

    def get_neighbor(cell: Cell, action: str) -> Cell:
        return cell[0] + MOVE_OFFSETS[action][0], cell[1] + MOVE_OFFSETS[action][1]

    def get_observation(cell: Cell) -> str:
        if not has_wall_sensor:
            return "none"
        return "".join("0" if get_neighbor(cell, move) in cells else "1" for move in MOVE_OFFSETS)

    def list_results(cell: Cell, action: str) -> Iterator[tuple[float, Cell, str, float]]:
        target = get_neighbor(cell, action)
        if target not in cells:
            yield 1, cell, get_observation(cell), collision_reward
        elif cells[target] == "G":
            for start in start_cells:
                yield 1 / len(start_cells), start, get_observation(start), goal_reward
        else:
            yield 1, target, get_observation(target), step_reward

    return build_model(actions, dict.fromkeys(start_cells, 1.0), list_results)


def build_tiger(*, is_extended: bool) -> Model:
    """Build Tiger, or Extended Tiger, where the agent must stand before it opens a door.

    The paper omits two rewards of Extended Tiger. ``stand`` (-1) and an invalid action (-100)
    follow github.com/moridinamael/mc-aixi. ``listen`` costs 1, as in Tiger; it costs 0 there.
    """
    sides = ("left", "right")
    gold_reward = 30 if is_extended else 10

    def list_results(
        state: tuple[str, bool], action: str
    ) -> Iterator[tuple[float, tuple[str, bool], str, float]]:
        tiger_side, is_standing = state
        if action == "listen" and not is_standing:
            for side in sides:
                yield 0.85 if side == tiger_side else 0.15, state, side, -1
        elif action == "stand" and not is_standing:
            yield 1, (tiger_side, True), "none", -1
        elif action.startswith("open-") and (is_standing or not is_extended):
            reward = -100 if action == f"open-{tiger_side}" else gold_reward
            for side in sides:
                yield 0.5, (side, False), "none", reward
        else:
            yield 1, state, "none", -100

    actions = ["listen", "open-left", "open-right", *(["stand"] if is_extended else [])]
    return build_model(actions, {(side, False): 0.5 for side in sides}, list_results)


def build_tic_tac_toe() -> Model:
    """Build TicTacToe against a uniform random opponent. An illegal move restarts the game."""
    empty_board = "." * 9
    lines = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]

    def set_square(board: str, index: int, mark: str) -> str:
        return board[:index] + mark + board[index + 1 :]

    def has_line(board: str, mark: str) -> bool:
        return any(board[a] == board[b] == board[c] == mark for a, b, c in lines)

    def list_results(board: str, action: str) -> Iterator[tuple[float, str, str, float]]:
        if board[int(action)] != ".":
            yield 1, empty_board, empty_board, -3
            return
        board = set_square(board, int(action), "X")
        free_indices = [index for index, mark in enumerate(board) if mark == "."]
        if has_line(board, "X") or not free_indices:
            yield 1, empty_board, empty_board, 2 if has_line(board, "X") else 1
            return
        for index in free_indices:
            next_board = set_square(board, index, "O")
            if has_line(next_board, "O"):
                yield 1 / len(free_indices), empty_board, empty_board, -2
            else:
                yield 1 / len(free_indices), next_board, next_board, 0

    actions = [str(index) for index in range(9)]
    return build_model(actions, {empty_board: 1.0}, list_results, is_fully_observable=True)


def build_rock_paper_scissors() -> Model:
    """Build biased rock-paper-scissors: the opponent repeats rock after a win with rock."""
    moves = ["rock", "paper", "scissors"]

    def list_results(repeats_rock: bool, action: str) -> Iterator[tuple[float, bool, str, float]]:
        opponent_moves = ["rock"] if repeats_rock else moves
        for move in opponent_moves:
            reward = (0, 1, -1)[(moves.index(action) - moves.index(move)) % 3]
            yield 1 / len(opponent_moves), move == "rock" and reward < 0, move, reward

    return build_model(moves, {False: 1.0}, list_results, is_fully_observable=True)


def build_kuhn_poker() -> Model:
    """Build Kuhn poker, one hand per step, as second player against a Nash strategy.

    The reward is the net gain in chips, which gives the paper's optimum of 1/18.
    """
    bluff_probability = 0.7 / 3
    cards = "JQK"
    bet_probabilities = {"J": bluff_probability, "Q": 0.0, "K": 3 * bluff_probability}
    call_probabilities = {"J": 0.0, "Q": bluff_probability + 1 / 3, "K": 1.0}
    deals = {
        (own_card, opponent_card, opening): probability / 6
        for own_card, opponent_card in itertools.permutations(cards, 2)
        for opening, probability in (
            ("bet", bet_probabilities[opponent_card]),
            ("pass", 1 - bet_probabilities[opponent_card]),
        )
        if probability > 0
    }

    def list_results(
        deal: tuple[str, str, str], action: str
    ) -> Iterator[tuple[float, tuple[str, str, str], str, float]]:
        own_card, opponent_card, opening = deal
        showdown_sign = 1 if cards.index(own_card) > cards.index(opponent_card) else -1
        if action == "pass":
            payoffs = [(1.0, -1 if opening == "bet" else showdown_sign)]
        else:
            call_probability = 1.0 if opening == "bet" else call_probabilities[opponent_card]
            payoffs = [(call_probability, 2 * showdown_sign), (1 - call_probability, 1)]
        for payoff_probability, reward in payoffs:
            for next_deal, deal_probability in deals.items():
                observation = f"{next_deal[0]}-{next_deal[2]}"
                yield payoff_probability * deal_probability, next_deal, observation, reward

    return build_model(["pass", "bet"], deals, list_results)


DOMAIN_BUILDERS = {
    "1d-maze": lambda: build_maze(["..G."], ["left", "right"]),
    "cheese maze": lambda: build_maze(
        [".....", ".#.#.", ".#G#."],
        list(MOVE_OFFSETS),
        goal_reward=10,
        step_reward=-1,
        collision_reward=-10,
        has_wall_sensor=True,
    ),
    "tiger": lambda: build_tiger(is_extended=False),
    "extended tiger": lambda: build_tiger(is_extended=True),
    "4x4 grid": lambda: build_maze(["....", "....", "....", "...G"], list(MOVE_OFFSETS)),
    "rock-paper-scissors": build_rock_paper_scissors,
    "Kuhn poker": build_kuhn_poker,
    "TicTacToe": build_tic_tac_toe,
}
