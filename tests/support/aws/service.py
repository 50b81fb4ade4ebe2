"""The stand-in's process: prints its URL, then serves one request at a time until stdin closes."""

import dataclasses
import gc
import importlib
import json
import re
import sys
import threading
import traceback

from moto.core.base_backend import BackendDict
from moto.core.exceptions import ServiceException
from moto.core.model_instances import reset_model_data
from moto.core.request import Request as MotoRequest

from tests.support.aws import bridge
from tests.support.aws.errors import AwsDialect, AwsError, form, signed_for
from tests.support.aws.knobs import ACCOUNT, Knobs
from tests.support.aws.server import BACKSTAGE_HEADER, CONTROL_PATH
from tests.support.aws.strict import Cloud, serve
from tests.support.wire import Reply, Server

XML = {"Content-Type": "text/xml"}
OTHER_HANDLERS = {"sts": "TokenResponse", "ssm": "SimpleSystemManagerResponse"}
IDENTITY = (
    "<GetCallerIdentityResponse><GetCallerIdentityResult><Account>{0}</Account>"
    "<Arn>arn:aws:iam::{0}:user/testing</Arn><UserId>AIDATESTING</UserId>"
    "</GetCallerIdentityResult></GetCallerIdentityResponse>"
)


class Service:
    def __init__(self):
        self._lock = threading.Lock()  # moto is not thread-safe.
        self._knobs = Knobs()
        self._clouds = {}
        self._crashes = []

    def handle(self, request):
        with self._lock:
            if request.path.startswith(CONTROL_PATH):
                return self._control(request.path.rpartition("/")[2], json.loads(request.body))
            try:
                return self._dispatch(request)
            except AwsError as error:
                return AwsDialect.refuse(request, error)
            except ServiceException as error:
                return AwsDialect.refuse(request, AwsError(error.code, str(error.message)))
            except Exception as error:
                # Not a 500, which the code under test would retry until its deadline.
                self._crashes.append(traceback.format_exc())
                return AwsDialect.refuse(request, AwsError("StandInCrashed", repr(error)))

    def _cloud(self, account, region):
        if (account, region) not in self._clouds:
            self._clouds[account, region] = Cloud(bridge.Moto(account, region), self._knobs)
        return self._clouds[account, region]

    def _dispatch(self, request):
        key, region, service = signed_for(request)
        if key is None:
            raise AwsError("MissingAuthenticationToken", "The request is not signed.", 401)
        account = key if re.fullmatch(r"\d{12}", key) else ACCOUNT
        if service != "ec2":
            return self._other_service(request, account, region, service)
        fields = form(request)
        action = fields["Action"]
        params = bridge.parse(action, fields)
        cloud = self._cloud(account, region)
        if self._knobs.strict:
            result = serve(cloud, action, params, backstage=BACKSTAGE_HEADER in request.headers)
        else:
            result = cloud.moto.call(action, params)
        return Reply(200, bridge.to_xml(action, result), XML)

    def _other_service(self, request, account, region, service):
        if AwsDialect.classify(request)[0] == "GetCallerIdentity":
            # Nearly every test asks this, and moto would load the whole of IAM to answer.
            return Reply(200, IDENTITY.format(account).encode(), XML)
        responses = importlib.import_module(f"moto.{service}.responses")
        url = f"https://{service}.{region}.amazonaws.com/"
        headers = request.headers | {"x-moto-account-id": account}
        status, headers, body = getattr(responses, OTHER_HANDLERS[service]).dispatch(
            MotoRequest.from_primitives(request.method, url, headers, request.body)
        )
        body = body.encode() if isinstance(body, str) else body
        if b"/aws/service/" in request.body:
            # The images that public parameters name must be launchable.
            for image_id in re.findall(r"\bami-[0-9a-f]{8,17}\b", body.decode()):
                self._cloud(account, region).moto.add_image(image_id)
        return Reply(status, body, headers)

    def _control(self, command, arguments):
        result = None
        if command == "reset":
            BackendDict.reset()
            reset_model_data()
            self._knobs, self._clouds, self._crashes = Knobs(), {}, []
        elif command == "crashes":
            result, self._crashes = self._crashes, []
        elif command == "knobs":
            if unknown := arguments.keys() - {knob.name for knob in dataclasses.fields(Knobs)}:
                return Reply(400, f"no such knob: {', '.join(sorted(unknown))}".encode())
            vars(self._knobs).update(arguments)
        else:
            for cloud in self._clouds.values():
                getattr(cloud, command)()
        return Reply(200, json.dumps(result).encode())


def main():
    # The service model is millions of objects that every full collection would walk.
    gc.freeze()
    print(Server(Service().handle).url, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
