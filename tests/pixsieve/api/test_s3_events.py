import json

import pytest
from sqlalchemy import select

from scheduler.watch.health import take_turn
from store.schema.objects import object_events

PATH = "/events/s3"


def records(key, bucket="media", name="ObjectCreated:Put"):
    return {"Records": [{"eventName": name, "s3": {"bucket": {"name": bucket}, "object": {"key": key}}}]}


def test_each_form_of_event_names_its_object_and_only_watched_ones_are_kept(served):
    served.store.write(lambda connection: take_turn(connection, "s3://media/up/", "a scheduler"))
    for message, keys in [
        (records("up/red+flower%2B%C3%A9.jpg"), ["up/red flower+\xe9.jpg"]),
        (records("up%2Fa.jpg", name="s3:ObjectRemoved:Delete"), ["up/a.jpg"]),
        ({"Type": "Notification", "Message": json.dumps(records("up/b.jpg"))}, ["up/b.jpg"]),
        ({"detail": {"bucket": {"name": "media"}, "object": {"key": "up/c+d"}}}, ["up/c+d", "up/c d"]),
        ({"Event": "s3:TestEvent"}, []),
        ({"Type": "Notification", "Message": '{"Event": "s3:TestEvent"}'}, []),
        (records("up/a.jpg", name="s3:ObjectAccessed:Get"), []),
        (records("down/a.jpg"), []),
        (records("up/a.jpg", bucket="other"), []),
        (records("a.jpg", bucket="media/up"), []),
        *((records(f"up/{odd}"), []) for odd in ("%00", "\ud800", "x" * 2000)),
        ({"Records": [None, {"s3": 1}]}, []),
    ]:
        reply = served.api("submit").post(PATH, content=json.dumps(message))
        with served.store.transaction() as connection:
            kept = list(connection.scalars(select(object_events.c.url).order_by(object_events.c.id)))
            connection.execute(object_events.delete())
        assert (reply.json()["accepted"], kept) == (len(keys), [f"s3://media/{key}" for key in keys]), message


@pytest.mark.parametrize("body", ["not JSON", "[]", '{"other": 1}', "[" * 100_000, b"\xff"])
def test_what_is_no_event_is_refused_with_the_reason(lite, body):
    reply = lite.api().post(PATH, content=body)
    assert reply.is_client_error and "not an S3 event" in reply.text


def test_a_token_is_needed_and_is_taken_as_a_password_here_alone(lite):
    anybody = lite.new_client(path="/api/v1")
    assert anybody.post(PATH).headers["WWW-Authenticate"].startswith("Basic ")
    assert anybody.post(PATH, headers={"Authorization": "Basic !"}).status_code == 401
    assert anybody.post(PATH, auth=("sns", lite.token("read"))).status_code == 403
    assert anybody.post(PATH, auth=("sns", lite.token("submit"))).status_code == 200
    assert anybody.get("/jobs", auth=("sns", lite.token("submit"))).status_code == 401


def test_a_subscription_is_left_for_a_person_to_confirm(lite, web, caplog):
    message = {"Type": "SubscriptionConfirmation", "TopicArn": "arn:aws:sns:eu-west-1:1:up", "Token": "abc1"}
    message["SubscribeURL"] = web.add("127.0.0.1", "/confirm", "")
    assert lite.api().post(PATH, json=message).is_success
    assert "--topic-arn arn:aws:sns:eu-west-1:1:up --token abc1" in caplog.text
    assert lite.api().post(PATH, json=message | {"Token": "abc; reboot"}).is_client_error
    assert web.log == []
