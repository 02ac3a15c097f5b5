"""Plausible mistakes in the native models, each of which `bbench fidelity` must notice."""


def drop_forget_offset(monkeypatch):
    from bbench_diora import model

    monkeypatch.setenv("BBENCH_PLAIN", "1")
    monkeypatch.setitem(model.FORGET_OFFSET, "inside", 0)


def unbias_decoder(monkeypatch):
    from bbench import decoders

    monkeypatch.setattr(decoders, "coo", lambda d, rule: decoders.split(d[1:], rule))


def swap_children(monkeypatch):
    from bbench_urnng import generative

    compose = generative.compose
    monkeypatch.setenv("BBENCH_PLAIN", "1")
    monkeypatch.setattr(generative, "compose", lambda weights, left, right: compose(weights, right, left))


MUTATIONS = {"diora": drop_forget_offset, "prpn": unbias_decoder, "urnng": swap_children}
