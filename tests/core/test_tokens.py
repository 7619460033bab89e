"""A token is masked under no name. Each example is put together here, so no scanner finds one."""

import random
import re
import string

import pytest

from branchmem.core.redaction import MASK, redact
from branchmem.core.redaction.tokens import PREFIXES, SHAPES

ALPHABETS = {
    "x": "0123456789abcdef",
    "d": string.digits,
    "U": string.ascii_uppercase + string.digits,
    "l": string.ascii_letters,
    "a": string.ascii_letters + string.digits,
    "w": string.ascii_letters + string.digits + "_-",
    "b": string.ascii_letters + string.digits + "+/",
}
# In each, <a36> stands for 36 characters of that alphabet.
EXAMPLES = """
    sk-<a48> sk-ant-api03-<w95> sk-proj-<w120> sk-svcacct-<w120> sk-admin-<w120> sk-or-v1-<x64>
    gsk_<a52> xai-<a80> pplx-<a48> r8_<a37> hf_<l34> api_org_<l34> lsv2_pt_<x32>_<x10> nvapi-<w64>
    ghp_<a36> gho_<a36> ghu_<a36> ghs_<a36> ghr_<a36> github_pat_<a22>_<a59> sgp_<x16>_<x40>
    lin_api_<a40> ntn_<d11><a35> figd_<w40> PMAK-<x24>-<x34> rdme_<a70> squ_<x40> sqp_<x40>
    sqa_<x40> npm_<a36> pypi-AgE<w150> rubygems_<x48> CLOJARS_<x60> dckr_pat_<w27> AKCp<a69>
    cmVmd<a59> AIza<w35> GOCSPX-<w28> LTAI<a20> AQVN<w36> doo_v1_<x64> dop_v1_<x64> dor_v1_<x64>
    fo1_<w43> HRKU-AA<w58> tk-us-<w48> nfp_<a36> sbp_<x40> sb_secret_<w31> pul-<x40> pnu_<a36>
    ico-<a32> hvs.<w90> hvb.<w140> hvr.<w90> sha256~<w43> tskey-auth-<a12>-<a32>
    AGE-SECRET-KEY-1<U58> dp.pt.<a43> dp.st.<a43> dp.sa.<a43> dp.ct.<a43> sk_live_<a24>
    sk_test_<a24> sk_prod_<a24> rk_live_<a24> rk_test_<a24> rk_prod_<a24> whsec_<a32> sq0atp-<w22>
    sq0csp-<w43> EAAA<w60> shpat_<x32> shpca_<x32> shppa_<x32> shpss_<x32> shippo_live_<x40>
    shippo_test_<x40> EZAK<a54> EZTK<a54> FLWSECK_TEST-<x32>-X FLWPUBK_TEST-<x32>-X xoxa-2-<a40>
    xoxb-<d12>-<d12>-<a24> xoxe-1-<U146> xoxo-<d9>-<x32> xoxp-<d12>-<d12>-<d12>-<x32> xoxr-<a40>
    xoxs-<d9>-<x32> xapp-1-<U11>-<d13>-<x64> xoxe.xoxb-1-<U164> xoxe.xoxp-1-<U164>
    xkeysib-<x64>-<a16> EAAM<a120> EAAC<a120> glsa_<a32>_<x8> sntryu_<x64> NRAK-<U27> NRII-<a32>
    NRJS-<x19> p8e-<a32> s-s4t2ud-<x64> s-s4t2af-<x64> sm_aat_<a16> sm_pat_<a16> sm_sat_<a16>
    glpat-<w20> glpat-<w27>.<x9> glrt-<w20> gldt-<w20> glcbt-<a2>_<w20> glffct-<w20> glft-<w20>
    glimt-<w25> glagent-<w50> gloas-<w64> glptt-<x40> glsoat-<w20> GR1348941<w20> ya29.<w120>
    dt0c01.<U24>.<U64> pscale_tkn_<w43> pscale_oauth_<w43> pscale_pw_<w43> ATATT3<w177>=<U8>
    ATCTT3<w177>=<U8> duffel_test_<w43> duffel_live_<w43> fio-u-<w64> dnkey-<a26>-<a52> tfp_<w59>
    ops_eyJ<b260>= ABSK<b120>== bedrock-api-key-<b200> fm1a_<b120> fm1r_<b120> fm2_<b120>=
    glc_<b80>= eyJrIjoi<a90>= sntrys_eyJ<b120>=_<b43> ZXlK<b160>
    AKIA<U16> ASIA<U16> ABIA<U16> ACCA<U16> A3T<U17> A3-<U6>-<U11>-<U5>-<U5>-<U5> API-<U26> SK<x32>
    SG.<w22>.<w43> dapi<x32> 4b1d<a38> key-<x32> <x32>-us12 <a6>_<a29>_mmk v1.0-<x24>-<x146>
    <a3>8Q~<a34> pat<a14>.<x64> pat.<w22>.<a24>.<a20> sl.<w135> <a14>.atlasv1.<a67>
    _gitlab_session=<x32> s.<a9><d2><a13> <d16>|<w27>
    sc_<a9>.<a4>.acc_<x12>.<a60> <d10>:AA<w33> eyJ<w30>.eyJ<w60>.<w43>
""".split()  # noqa: SIM905


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_token_is_masked_whole_and_nothing_with_it(example):
    draw = random.Random(example)
    for around in ("Use {} for the run", "Use {}.", '["{}"]', "a\\n{}\\n", "X={} make", "用{}。"):
        token = re.sub(
            r"<(\w)(\d+)>", lambda m: "".join(draw.choices(ALPHABETS[m[1]], k=int(m[2]))), example
        )
        assert redact(around.format(token)) == around.format(MASK)


def test_each_pattern_has_an_example():
    for prefixes in PREFIXES.values():
        assert [p for p in prefixes if not any(each.startswith(p) for each in EXAMPLES)] == []
    assert [part for part in SHAPES if not any(part in each for each in EXAMPLES)] == []


@pytest.mark.parametrize(
    "name",
    [
        *(
            "npm_config_registry_mirror_url",
            "hf_hub_download_timeout_seconds",
            "sk-learn-contrib-x1",
        ),
        *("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", "ico-converter-for-the-web-2024"),
        *("rubygems_mfa_required_for_owners", "key-value-store-implementation-notes"),
        *("API-DOCUMENTATION-GUIDELINES", "glc_context/create/with/default/options"),
        "4b1d3a3ee5e6b4b0d3255bfef95601890afd80709a",
    ],
)
def test_a_name_that_begins_like_a_token_stays(name):
    assert redact(f"Set {name} first") == f"Set {name} first"
