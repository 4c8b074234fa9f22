"""A rate limit is waited out where failing would waste work, and no vector is lost."""

import asyncio
import signal
import threading
import time
from email.utils import formatdate

import pytest

from aitool.dashscope import DashScope, InvalidRequestError, QuotaError, RateLimitError, every
from support.fake_dashscope import Say, as_json, refusal, vector_of
from support.platforms import IS_WINDOWS

TEXTS = [f"text {i}" for i in range(100)]
VECTORS = list(map(vector_of, TEXTS))
THROTTLED = refusal(429, "Throttling.AllocationQuota", "Allocated quota exceeded")


def first_text(seen):
    return seen.body["input"]["texts"][0]


@pytest.mark.parametrize("concurrency", [1, 4])
def test_embed_waits_for_the_minute_to_end(service, connect, pauses, concurrency):
    service.before = lambda seen: THROTTLED if sum(pauses) < 60 else None
    told = []
    qwen = connect(on_wait=lambda seconds, error: told.append(type(error)))
    found = qwen.embed(TEXTS, concurrency=concurrency)
    assert (found.vectors, found.usage.total_tokens) == (VECTORS, 100)
    assert told == [RateLimitError] * len(pauses)


def test_a_batch_keeps_waiting_while_others_use_up_the_limit(service, pauses):
    turn, refusals = threading.Semaphore(0), []

    def limit(seen):
        if first_text(seen) != "text 0":
            assert turn.acquire(timeout=60)
            return None
        refusals.append(seen)
        if len(refusals) in (4, 8, 12):
            turn.release()
            assert answered.acquire(timeout=60)
        return THROTTLED if len(refusals) < 15 else None

    answered = threading.Semaphore(0)
    service.before = limit
    client = DashScope(on_response=[lambda _: answered.release()])
    assert client.embed(TEXTS[:80]).vectors == VECTORS[:80]
    assert sum(pauses) > 100
    client.close()


def test_waiting_ends(service, qwen, pauses):
    service.before = lambda seen: THROTTLED
    with pytest.raises(RateLimitError, match="did not recover") as caught:
        qwen.embed("a")
    assert 70 <= sum(pauses) <= 85 and caught.value.partial.missing == [0]


def test_retry_after_may_be_a_date(service, qwen, pauses):
    later = formatdate(time.time() + 62, usegmt=True)
    service.faults.append(refusal(429, "Throttling", "x", Retry_After=later))
    qwen.embed("a")
    assert 50 < sum(pauses) < 64


def test_retry_after_is_obeyed(service, qwen, pauses):
    service.faults.append(refusal(429, "Throttling", "x", Retry_After="61"))
    assert qwen.embed("a").vectors and pauses == [61]


@pytest.mark.parametrize(
    ("root", "reply", "retries", "kind"),
    [
        ("url", refusal(429, "Throttling", "Free allocated quota exceeded."), 2, QuotaError),
        ("url", refusal(429, "PrepaidBillOverdue", "x"), 2, QuotaError),
        ("foreign_url", as_json({"error": {"code": "insufficient_quota"}}, 429), 2, QuotaError),
        ("url", refusal(429, "Throttling", "x", Retry_After="3600"), 2, RateLimitError),
        ("url", THROTTLED, 0, RateLimitError),
    ],
)
def test_what_is_not_waited_for(service, connect, pauses, root, reply, retries, kind):
    service.faults.append(reply)
    with pytest.raises(kind):
        connect(base_url=getattr(service, root), max_retries=retries).embed("a")
    assert not pauses


def test_a_chat_waits_once_a_function_has_run(service, qwen, pauses):
    ran = []

    def book():
        ran.append(1)

    service.say(Say(calls=[("book", {})]), *[THROTTLED] * 7, "Booked.")
    assert (qwen.chat("go", functions=[book]).text, ran) == ("Booked.", [1])


def test_a_task_is_polled_through_a_rate_limit(service, qwen, pauses):
    task = qwen.submit_image("a cat")
    service.before = lambda seen: THROTTLED if sum(pauses) < 60 else None
    with pytest.raises(RateLimitError):
        qwen.wait(task, strategy=every(1, timeout=0))
    assert qwen.wait(task).status == "SUCCEEDED"
    service.before = lambda seen: THROTTLED
    with pytest.raises(RateLimitError):
        qwen.wait(task)


def test_a_failure_keeps_earlier_and_later_vectors(service, qwen):
    together, shown = threading.Barrier(4, timeout=60), []

    def fail_second(seen):
        together.wait()
        return refusal(400, "InvalidParameter", "x") if first_text(seen) == "text 20" else None

    service.before = fail_second
    with pytest.raises(InvalidRequestError) as caught:
        qwen.embed(TEXTS[:80], on_batch=lambda part: shown.extend(part.vectors))
    found = caught.value.partial
    assert found.vectors == [*VECTORS[:20], *[None] * 20, *VECTORS[40:80]]
    assert (found.missing, found.usage.total_tokens) == (list(range(20, 40)), 60)
    assert shown == VECTORS[:20]


def test_ctrl_c_keeps_what_was_sent_and_sends_no_more(service):
    together, interrupted = threading.Barrier(4, timeout=60), threading.Event()

    def hold(seen):
        together.wait()
        assert first_text(seen) == "text 0" or interrupted.wait(60)

    def interrupt(_):
        interrupted.set()
        raise KeyboardInterrupt

    service.before = hold
    with DashScope() as client, pytest.raises(KeyboardInterrupt) as caught:
        client.embed(TEXTS, on_batch=interrupt)
    assert caught.value.partial.vectors == [*VECTORS[:80], *[None] * 20]
    assert len(service.seen) == 4


def test_ctrl_c_waits_for_a_single_request(service):
    interrupted = threading.Event()

    def interrupt(*_):
        if not interrupted.is_set():
            interrupted.set()
            raise KeyboardInterrupt

    def hold(seen):
        # A signal that arrives just before a thread blocks does not wake it.
        while not interrupted.wait(0.02):
            if IS_WINDOWS:
                signal.raise_signal(signal.SIGINT)
            else:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    service.before = hold
    before = signal.signal(signal.SIGINT, interrupt)
    try:
        with DashScope() as client, pytest.raises(KeyboardInterrupt) as caught:
            client.embed(TEXTS[0])
    finally:
        signal.signal(signal.SIGINT, before)
    assert caught.value.partial.vectors == VECTORS[:1]


def test_a_cancelled_task_keeps_what_had_arrived(service):
    async def main():
        task = asyncio.current_task()
        async with DashScope() as client:
            with pytest.raises(asyncio.CancelledError) as caught:
                await client.aembed(TEXTS, concurrency=1, on_batch=lambda _: task.cancel())
        return caught.value.partial

    assert asyncio.run(main()).vectors == [*VECTORS[:20], *[None] * 80]
