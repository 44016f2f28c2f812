"""The state of one NetLogo workspace: its agents, trace recording and open resources."""
