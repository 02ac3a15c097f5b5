"""Small torch parsers of different designs. Each is its own mirror image, and none says how."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn.functional import cross_entropy, logsigmoid, pad
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from bbench import Checkpoint, Options, Parser, decoders, hookimpl

SIZE = 12


class Design(nn.Module):
    """`loss` takes sentences of one length [sentence, word], unless the design pads them itself."""

    pads = False

    def optimiser(self):
        return torch.optim.Adam(self.parameters(), 0.01)

    def tree(self, ids, rng):
        return decoders.split(self.gaps(ids[None])[0], rng)


class MaskedConvolution(Design):
    """A masked language model, with dropout and batch normalisation."""

    def __init__(self, words):
        super().__init__()
        self.embedding = nn.Embedding(words + 1, SIZE)
        self.layers = nn.Sequential(
            nn.Conv1d(SIZE, SIZE, 3, padding=1),
            nn.BatchNorm1d(SIZE),
            nn.GELU(),
            nn.Dropout(0.2),
            nn.Conv1d(SIZE, SIZE, 5, padding=2),
        )
        self.out = nn.Linear(SIZE, words)

    def states(self, ids):
        return self.layers(self.embedding(ids).transpose(1, 2)).transpose(1, 2)

    def gaps(self, ids):
        return self.states(ids).diff(dim=1).norm(dim=2)

    def loss(self, ids):
        hidden = torch.rand(ids.shape) < 0.3
        scores = self.out(self.states(ids.masked_fill(hidden, self.out.out_features)))
        return (cross_entropy(scores.transpose(1, 2), ids, reduction="none") * hidden).mean()


class LstmSpans(Design):
    """Two layers of a two-way LSTM between a start and an end mark. A span is a difference of states."""

    def __init__(self, words):
        super().__init__()
        self.embedding = nn.Embedding(words + 2, SIZE)
        self.lstm = nn.LSTM(SIZE, 7, num_layers=2, bidirectional=True, batch_first=True, dropout=0.1)
        self.score = nn.Sequential(nn.Linear(14, 9), nn.LayerNorm(9), nn.ReLU(), nn.Linear(9, 1))

    def spans(self, ids):
        end = self.embedding.num_embeddings - 1
        marked = pad(pad(ids, (1, 0), value=end - 1), (0, 1), value=end)
        forward, backward = self.lstm(self.embedding(marked))[0].chunk(2, dim=2)
        posts = torch.cat([forward[:, :-1], -backward[:, 1:]], dim=2)
        return self.score(posts[:, None] - posts[:, :, None])[..., 0]

    def loss(self, ids):
        return logsigmoid(self.spans(ids)).triu(2).square().mean()

    def tree(self, ids, rng):
        return decoders.cky(self.spans(ids[None])[0], rng)


class RelativeAttention(Design):
    """Attention with a bias for each offset, and a biaffine score for each two neighbours."""

    def __init__(self, words):
        super().__init__()
        self.embedding = nn.Embedding(words, SIZE)
        self.offsets = nn.Embedding(9, 1)
        self.attention = nn.MultiheadAttention(SIZE, 2, dropout=0.1, batch_first=True)
        self.norm = nn.LayerNorm(SIZE)
        self.head, self.dependent = nn.Linear(SIZE, 10), nn.Linear(SIZE, 10)
        self.biaffine = nn.Parameter(nn.init.orthogonal_(torch.empty(10, 10)))

    def gaps(self, ids):
        places, x = torch.arange(ids.shape[1]), self.embedding(ids)
        bias = self.offsets((places - places[:, None]).clamp(-4, 4) + 4)[..., 0]
        x = self.norm(x + self.attention(x, x, x, attn_mask=bias)[0])
        return (self.head(x[:, :-1]).tanh() @ self.biaffine * self.dependent(x[:, 1:]).tanh()).sum(2)

    def loss(self, ids):
        return (self.gaps(ids) - 1).square().mean()

    def optimiser(self):
        return torch.optim.AdamW(self.parameters(), 0.01)


class Recursive(Design):
    """A soft chart up to spans of four words, with Gumbel noise on its splits."""

    def __init__(self, words):
        super().__init__()
        self.embedding = nn.Embedding(words, SIZE)
        self.compose = nn.Linear(3 * SIZE, SIZE)
        self.query = nn.Parameter(torch.randn(SIZE))

    def chart(self, ids):
        n, chart = ids.shape[1], {1: self.embedding(ids)}
        for width in range(2, min(n, 4) + 1):
            pairs = [(chart[k][:, : n - width + 1], chart[width - k][:, k:]) for k in range(1, width)]
            states = self.compose(torch.stack([torch.cat([a, b, a * b], 2) for a, b in pairs], 2)).tanh()
            scores = states @ self.query
            if self.training:
                scores = scores - torch.empty(len(ids), n - width + 1, 1).exponential_().log() * scores
            chart[width] = (scores.softmax(2)[..., None] * states).sum(2)
        return chart

    def gaps(self, ids):
        return self.chart(ids)[2] @ self.query

    def loss(self, ids):
        return sum((states.sum(2) - 1).square().mean() for states in self.chart(ids).values())


class Grammar(Design):
    """A PCFG with a plain table of rules, on sentences of up to 12 words."""

    def __init__(self, words):
        super().__init__()
        self.rules = nn.Parameter(torch.randn(4, 4, 4))
        self.emit = nn.Parameter(torch.randn(words, 4))

    def inside(self, ids):
        rules = self.rules.flatten(1).softmax(1).view(4, 4, 4)
        n, chart = ids.shape[1], {1: self.emit.softmax(0)[ids] * len(self.emit)}
        for width in range(2, min(n, 12) + 1):
            left = torch.stack([chart[k][:, : n - width + 1] for k in range(1, width)])
            right = torch.stack([chart[width - k][:, k:] for k in range(1, width)])
            chart[width] = torch.einsum("abc,ksib,ksic->sia", rules, left, right)
        return chart

    def gaps(self, ids):
        return -self.inside(ids)[2].sum(2)

    def loss(self, ids):
        return -self.inside(ids)[min(ids.shape[1], 12)].sum(2).log().mean()


class SkipGram(Design):
    """Two tables of embeddings, with negative samples and momentum."""

    def __init__(self, words):
        super().__init__()
        self.before, self.after = nn.Embedding(words, SIZE), nn.Embedding(words, SIZE)

    def gaps(self, ids):
        return -(self.before(ids[:, :-1]) * self.after(ids[:, 1:])).sum(2)

    def loss(self, ids):
        others = torch.randint(self.after.num_embeddings, (5,))
        false = self.before(ids) @ self.after(others).T, self.after(ids) @ self.before(others).T
        return -logsigmoid(-self.gaps(ids)).mean() - logsigmoid(-torch.stack(false)).mean()

    def optimiser(self):
        return torch.optim.SGD(self.parameters(), 0.1, momentum=0.9)


class TwoLanguageModels(Design):
    """Two separate GRUs on padded batches. A gap is how much each is surprised by the word beyond it."""

    pads = True

    def __init__(self, words):
        super().__init__()
        self.embedding = nn.Embedding(words, SIZE)
        self.readers = nn.ModuleList(nn.GRU(SIZE, SIZE, batch_first=True) for _ in range(2))
        self.out = nn.Linear(SIZE, words)

    def surprise(self, reader, rows):
        ids = pad_sequence(rows, batch_first=True, padding_value=-1)
        lengths = [len(row) for row in rows]
        packed = pack_padded_sequence(self.embedding(ids.clamp(min=0)), lengths, True, enforce_sorted=False)
        scores = self.out(pad_packed_sequence(reader(packed)[0], batch_first=True)[0][:, :-1])
        return cross_entropy(scores.transpose(1, 2), ids[:, 1:], ignore_index=-1, reduction="none")

    def both(self, rows):
        turned = [row.flip(0) for row in rows]
        return self.surprise(self.readers[0], rows), self.surprise(self.readers[1], turned)

    def gaps(self, ids):
        forward, backward = self.both(list(ids))
        return forward + backward.flip(1)

    def loss(self, rows):
        return sum(self.both(rows)).mean()


class PaddedMasking(Design):
    """A masked language model on padded batches, whose gaps are read off a two-way GRU's joined states."""

    pads = True

    def __init__(self, words):
        super().__init__()
        self.embedding = nn.Embedding(words + 2, SIZE, padding_idx=words + 1)
        self.gru = nn.GRU(SIZE, 5, bidirectional=True, batch_first=True)
        self.gap = nn.Sequential(nn.Linear(30, 6), nn.Tanh(), nn.Linear(6, 1))
        self.out = nn.Linear(10, words)

    def read(self, ids):
        lengths = (ids != self.embedding.padding_idx).sum(1)
        packed = pack_padded_sequence(self.embedding(ids), lengths, True, enforce_sorted=False)
        states = pad_packed_sequence(self.gru(packed)[0], batch_first=True)[0]
        left, right = states[:, :-1], states[:, 1:]
        return states, self.gap(torch.cat([left, right, (left - right).abs()], 2))[..., 0]

    def gaps(self, ids):
        return self.read(ids)[1]

    def loss(self, rows):
        ids = pad_sequence(rows, batch_first=True, padding_value=self.embedding.padding_idx)
        real = ids != self.embedding.padding_idx
        hidden = torch.bernoulli(torch.full(ids.shape, 0.3)).bool() & real
        states, gaps = self.read(ids.masked_fill(hidden, self.out.out_features))
        words = cross_entropy(self.out(states[hidden]), ids[hidden], reduction="sum")
        return words / len(rows) + gaps[real[:, 1:]].square().mean()


DESIGNS = {design.__name__: design for design in Design.__subclasses__()}


class DesignOptions(Options):
    design: str = "SkipGram"


@hookimpl
def bbench_describe():
    return Parser(name="design", options=DesignOptions)


def batches(sentences, pads):
    rows = [torch.tensor(sentence.ids) for sentence in sentences if len(sentence) > 1]
    if pads:
        return [rows[start:end] for start, end in pairwise([*range(0, len(rows), 8), len(rows)])]
    lengths = dict.fromkeys(map(len, rows))
    return [torch.stack([row for row in rows if len(row) == length]) for length in lengths]


@hookimpl
def bbench_train(data, run):
    model = DESIGNS[run.options.design](len(data.vocabulary))
    optimiser = model.optimiser()
    yield Checkpoint(model)
    while True:
        losses = []
        for batch in batches(data.train, model.pads):
            optimiser.zero_grad()
            losses.append(model.train().loss(batch))
            losses[-1].backward()
            nn.utils.clip_grad_norm_(model.parameters(), 5)
            optimiser.step()
        yield Checkpoint(model, torch.stack(losses).mean().item(), len(losses))


@hookimpl
def bbench_parse(model, sentences, run):
    rng = run.rng("ties")
    with torch.no_grad():
        return [model.eval().tree(torch.tensor(s.ids), rng) if len(s) > 1 else [] for s in sentences]
