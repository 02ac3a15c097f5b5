"""Plausible mistakes in the native models, each of which `bbench fidelity` must notice."""


def drop_forget_offset(monkeypatch):
    from bbench_diora import model

    monkeypatch.setenv("BBENCH_PLAIN", "1")
    monkeypatch.setitem(model.FORGET_OFFSET, "inside", 0)


def unbias_decoder(monkeypatch):
    """Split at the largest distance between two words, which favours neither side."""
    import torch

    from bbench.native import descend
    from bbench_prpn import model

    def unbiased(d):
        words = torch.arange(d.shape[-1])

        def split(node, start, end):
            return d.masked_fill((words <= start[..., None]) | (words >= end[..., None]), -1).argmax(-1)

        return descend(split, d.shape[-1], d.shape[:-1], d.device)

    monkeypatch.setenv("BBENCH_PLAIN", "1")
    monkeypatch.setattr(model, "split_at_peaks", unbiased)


def swap_children(monkeypatch):
    from bbench_urnng import generative

    compose = generative.compose
    monkeypatch.setenv("BBENCH_PLAIN", "1")
    monkeypatch.setattr(generative, "compose", lambda weights, left, right: compose(weights, right, left))


MUTATIONS = {"diora": drop_forget_offset, "prpn": unbias_decoder, "urnng": swap_children}
