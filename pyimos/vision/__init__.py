"""Sensory invariance (Choe, Yang and Eng 2007): the learner, its filters and the gaze."""
