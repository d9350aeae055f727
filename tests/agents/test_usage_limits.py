"""The wordings are those of the assistants and providers themselves."""

import time
from datetime import UTC, datetime

import pytest

from a2a_tui.agents.usage_limits import usage_limit

NOW = datetime(2026, 12, 30, 12, 0, tzinfo=UTC).timestamp()
HOUR = 3600
CODEX = "You've hit your usage limit. Upgrade to Plus to continue using Codex, or try again "
BILLING = "You exceeded your current quota, please check your plan and billing details. "
GOOGLE = f"{BILLING}See https://ai.google.dev/gemini-api/docs/rate-limits. "


@pytest.fixture(autouse=True)
def noon_in_utc_and_two_hours_later_here(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XXX-2")
        time.tzset()
        patch.setattr(time, "time", lambda: NOW)
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        (f"Claude AI usage limit reached|{NOW + 900:.0f}", 900),
        ("You've hit your limit · resets 1:30am (Asia/Dhaka)", 7.5 * HOUR),
        ("Internal error: You’ve hit your session limit · resets 12am (UTC)", 12 * HOUR),
        ("You've hit your weekly limit · resets Jan 2 at 9pm (America/New_York)", 86 * HOUR),
        ("5-hour limit reached ∙ resets 3pm", HOUR),
        ("5-hour limit reached ∙ resets 2pm", 60),
        ("5-hour limit reached ∙ resets 1:55pm", None),
        ("You've hit your limit · resets 3pm (No/Where)", None),
        (f"{CODEX}at 3:30 PM.", 1.5 * HOUR),
        (f"{CODEX}at Jan 1st, 2027 2:00 PM.", 48 * HOUR),
        (f"{CODEX}in 1 day 2 hours 5 minutes.", 26 * HOUR + 300),
        ("exceeded retry limit, last status: 429 Too Many Requests", None),
        (
            "You have exhausted your capacity on this model. Your quota will reset after 1h2m3s.",
            3723,
        ),
        ("[API Error: You have exhausted your daily quota on this model.]", None),
        ("Usage limit reached for gemini-3. Access resets at 10:57 AM GMT-3.", 2 * HOUR - 180),
        (f"{GOOGLE}Please retry in 34.5s.", 34.5),
        (f"{GOOGLE}Please retry in 34.5s. GenerateRequestsPerDayPerProjectPerModel", None),
        ("Rate limit reached for gpt-4o on tokens per min. Please try again in 20ms.", 0.02),
        (
            "You have reached your specified API usage limits. "
            "You will regain access on 2027-01-01 at 00:00 UTC.",
            36 * HOUR,
        ),
    ],
)
def test_a_limit_and_its_end_are_read(error, seconds):
    assert usage_limit(error).seconds == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("header", "seconds"), [("900", 900), ("Wed, 30 Dec 2026 13:00:00 GMT", HOUR), ("soon", None)]
)
def test_retry_after_is_read(header, seconds):
    assert usage_limit("slow down", 429, {"retry-after": header}).seconds == seconds


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ("Request too large for gpt-4o on tokens per min (TPM): rate_limit_exceeded", 429),
        (f"{BILLING}insufficient_quota", 429),
        ("Quota exceeded. Check your plan and billing details.", None),
        (f"{GOOGLE}Quota exceeded for metric: free_tier_requests, limit: 0", 429),
        ("Your credit balance is too low to access the Anthropic API.", 400),
        ("cannot write src/rate_limit.py, line 429", None),
    ],
)
def test_what_waiting_cannot_mend_is_no_limit(error, status):
    assert usage_limit(error, status) is None
