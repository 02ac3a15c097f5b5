"""The paper has no gold trees. PRPN's evaluator only prints an F1 against them; training never reads it."""

import math

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    session.provide("test_phrase_grammar", test=lambda *args: math.nan)
