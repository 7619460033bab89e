"""Finds the tokens that show their issuer, by a prefix or by their whole shape."""

from __future__ import annotations

import re

from branchmem.core.redaction import values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# By the pattern of what follows them. That must not be made of words, as `npm_config_cache_dir` is.
PREFIXES = {
    r"[\w-]{14,}": """
        sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or- gsk_ xai- pplx- r8_ hf_ api_org_ lsv2_ nvapi-
        ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ sgp_ lin_api_ ntn_ figd_ PMAK- rdme_ squ_ sqp_ sqa_
        npm_ pypi-AgE rubygems_ CLOJARS_ dckr_pat_ AKCp cmVmd
        AIza GOCSPX- LTAI AQVN doo_v1_ dop_v1_ dor_v1_ fo1_ HRKU- tk-us- nfp_ sbp_ sb_secret_
        pul- pnu_ ico- hvs. hvb. hvr. sha256~ tskey- AGE-SECRET-KEY- dp.pt. dp.st. dp.sa. dp.ct.
        sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_ sq0atp- sq0csp- EAAA
        shpat_ shpca_ shppa_ shpss_ shippo_live_ shippo_test_ EZAK EZTK FLWSECK FLWPUBK
        xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp- xoxe.xoxb- xoxe.xoxp- xkeysib- EAAM EAAC
        glsa_ sntryu_ NRAK- NRII- NRJS- p8e- s-s4t2ud- s-s4t2af- sm_aat_ sm_pat_ sm_sat_
        """.split(),  # noqa: SIM905
    r"[\w-]{16,}(?:\.[\w-]+)*": """
        glpat- glrt- gldt- glcbt- glffct- glft- glimt- glagent- gloas- glptt- glsoat- GR1348941
        _gitlab_session= ya29. dt0c01.
        """.split(),  # noqa: SIM905
    r"[\w=.-]{24,}(?<!\.)": """
        pscale_tkn_ pscale_oauth_ pscale_pw_ ATATT3 ATCTT3 duffel_test_ duffel_live_ fio-u- dnkey-
        tfp_
        """.split(),  # noqa: SIM905
    r"[\w+/-]{28,}=*(?:_[\w+/]+)?": """
        ops_eyJ ABSK bedrock-api-key- fm1a_ fm1r_ fm2_ glc_ eyJrIjoi sntrys_ ZXlK
        """.split(),  # noqa: SIM905
}
# Tokens whose prefix says too little, each by a part of its text.
SHAPES = {
    "sk-": r"sk-(?=[\w-]{0,20}[A-Za-z]{20}|(?=[\w-]{0,60}[0-9])[\w-]{0,20}\w{16})[\w-]{16,}",
    **dict.fromkeys(
        ("AKIA", "ASIA", "ABIA", "ACCA", "A3T"), r"A(?:[KSB]IA|CCA|3T\w)[A-Z0-9]{16}(?![\w-])"
    ),
    "A3-": r"A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}",
    "API-": r"API-[A-Z0-9]{26}\b",
    "SK": r"SK[0-9a-fA-F]{32}\b",
    "SG.": r"SG\.[\w=.-]{50,}(?<!\.)",
    "dapi": r"dapi[0-9a-f]{32}(?:-[0-9])?",
    "4b1d": r"4b1d(?![0-9a-f]{30})[A-Za-z0-9]{38}\b",
    "key-": r"(?:pub)?key-[0-9a-f]{32}\b",
    "-us": r"[0-9a-f]{32}-us[0-9]{1,2}\b",
    "_mmk": r"[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk",
    "v1.0-": r"v1\.0-[0-9a-f]{24}-[0-9a-f]{100,}",
    "Q~": r"[\w~.]{3}[0-9]Q~[\w~.-]{31,34}",
    "pat": r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}",
    "at.": r"[ps]at\.[\w-]{22}\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{20}",
    "s.": r"(?<!\.)s\.(?=[A-Za-z]{0,20}[0-9][0-9A-Za-z]{0,20}[0-9])[A-Za-z0-9]{24}\b",
    "|": r"[0-9]{15,16}\|[\w-]{27,40}",
    "sl.": r"sl\.(?:u\.)?[\w=-]{130,}",
    ".atlasv1.": r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}",
    ".acc": r"(?:sc|ext|scauth|authress)_\w{5,30}\.\w{4,6}\.acc[\w-]{11,33}\.[\w+/=-]{30,}",
    ":AA": r"(?:(?<=bot)|(?<![0-9]))[0-9]{8,10}:AA[\w-]{30,}",
    "eyJ": r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
}

# The start of a word, also after an escape as in JSON or a URL.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=/bot))"
# With the characters of a token all made one, a long word is found by a plain search.
_ALIKE = bytes(ord("x" if chr(n).isalnum() or chr(n) in "_.-+/~=" else " ") for n in range(256))
_SHORTEST = 19
_LONG_WORD = b"x" * _SHORTEST
# Long words that held no token. A project's names and paths come up again and again.
_harmless: set[str] = set()
_MOST_KEPT, _LONGEST_KEPT = 30_000, 200


def secrets_in(text: str) -> Iterator[tuple[int, int]]:
    """The span of each token in `text`, in no order."""
    if _LONG_WORD not in text.encode(errors="replace").translate(_ALIKE):
        return
    # Few of a text's words are long enough, and hardly any text has a token among those.
    words = {word for word in text.split() if len(word) >= _SHORTEST} - _harmless
    if words and any(_search(" ".join(words))):
        yield from _search(text)
        return
    if len(_harmless) > _MOST_KEPT:
        _harmless.clear()
    _harmless.update(word for word in words if len(word) <= _LONGEST_KEPT)


def _search(text: str) -> Iterator[tuple[int, int]]:
    for rest, prefixes in PREFIXES.items():
        for prefix in filter(text.__contains__, prefixes):
            for found in re.finditer(f"{_START}{re.escape(prefix)}({rest})", text, re.ASCII):
                if not values.is_words(found[1]):
                    yield found.span()
    for part in filter(text.__contains__, SHAPES):
        yield from map(re.Match.span, re.finditer(_START + SHAPES[part], text, re.ASCII))
