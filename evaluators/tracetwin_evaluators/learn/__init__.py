"""Proposes a suite from unlabelled traffic: what nearly always holds is worth a check."""

from tracetwin_evaluators.learn.proposal import Proposal, ProposedSuite, propose_suite

__all__ = ["Proposal", "ProposedSuite", "propose_suite"]
