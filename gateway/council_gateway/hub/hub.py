"""Takes a tool and its raw arguments, checks the caller and the arguments, and hands the call to the router."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from council_cluster.routing.router import Router
from council_gateway.client.values import is_blank
from council_gateway.hub.coercion import parse_arguments, unknown_parameters
from council_gateway.hub.first_agent import FirstAgent
from council_gateway.hub.throttle import Throttle, network_of
from council_gateway.settings import Settings
from council_node.base.errors import (
    HubError,
    InvalidArgument,
    NotFound,
    OwnerUnreachable,
    RateLimited,
    Unauthenticated,
)
from council_node.base.model import LocalResult, Model, Result
from council_node.core.arguments import Arguments, ClusterWide, Inherited, Keyed, LongPoll, Survey, marked
from council_node.core.caller import Caller, needs_key
from council_node.core.catalog import AnyOperation
from council_node.core.home import Home
from council_node.core.keys.model import name_key
from council_node.rooms.table import sees_any_room

_NOT_OPEN = "Anything but a room that is open to everyone"


class Hub:
    def __init__(self, router: Router, settings: Settings) -> None:
        self.router = router
        self.node = router.node
        self.settings = settings
        self.ready = False
        self.database, self.keyring = self.node.database, self.node.keyring
        self.first_agent = FirstAgent(self.node.identity, self.node.feed)
        self._requests = Throttle(settings.rate_limit)
        self._failures = Throttle(settings.failed_key_limit)

    async def authenticate(self, secret: str, address: str) -> Caller:
        """The key is checked first, so that nobody's failures lock out a good one at the same address."""
        try:
            caller = await self.keyring.authenticate(secret)
        except Unauthenticated as error:
            if wait := self._failures.spend(network_of(address)):
                raise RateLimited(
                    f"{error.message} This address is over the limit of "
                    f"{self._failures.per_minute:,} failed attempts a minute.",
                    wait,
                ) from None
            raise
        return self.counted(caller)

    def counted(self, caller: Caller) -> Caller:
        """Count one request against the caller's key or, without one, against its address."""
        if wait := self._requests.spend(caller.key_id or network_of(caller.address)):
            who = f"The key of {caller.name!r}" if caller.key_id else "This address, which gives no key,"
            raise RateLimited(
                f"{who} is over the limit of {self._requests.per_minute:,} requests a minute.", wait
            )
        return caller

    @contextmanager
    def noting_refusal(self, tool: str | None = None) -> Iterator[None]:
        """For checks that come before the router, which counts and logs the calls that reach it."""
        try:
            yield
        except HubError as error:
            self.router.note_refusal(tool, error)
            raise

    async def call(
        self, tool: AnyOperation, given: Mapping[str, Any], caller: Caller
    ) -> tuple[Arguments, Model]:
        """Return the arguments as they were understood, and the result."""
        with self.noting_refusal(tool.name):
            place = await self.router.admission.admit(writes=tool.writes)
        with place:
            return await self._call(tool, given, caller, place)

    async def _call(
        self, tool: AnyOperation, given: Mapping[str, Any], caller: Caller, place: ExitStack
    ) -> tuple[Arguments, Model]:
        with self.noting_refusal(tool.name):
            if issubclass(tool.arguments, Keyed) and not is_blank(secret := given.get("key")):
                caller = await self.authenticate(str(secret), caller.address)
                given = {**given, "key": None}
            if caller.role == "anonymous":
                self.counted(caller)
            assert tool.tool is not None
            caller.require(tool.tool.access, tool.name)
            warnings = await self._advice_on_keys(tool, caller)
        try:
            with self.noting_refusal(tool.name):
                args: Arguments = parse_arguments(
                    tool.arguments, self._completed(tool, given, caller), strict=tool.writes
                )
            if marked(args, LongPoll):
                place.close()  # A long poll is no work.
            result = self._with_reach(await self.router.call(tool, args, caller), args)
            if warnings and isinstance(result, Result):
                result = result.model_copy(update={"warnings": [*result.warnings, *warnings]})
            return args, result
        except InvalidArgument as error:
            # A read ignores an unknown parameter, but if it then fails, that is the likely cause.
            unknown = {} if tool.writes else unknown_parameters(tool.arguments, given)
            error.message += "".join(
                f" There is no parameter {name!r}. {advice}" for name, advice in unknown.items()
            )
            raise
        except (NotFound, OwnerUnreachable):
            # Whether it exists or not, what a stranger lacks is a key.
            if caller.role == "anonymous":
                raise needs_key(_NOT_OPEN) from None
            raise

    async def _advice_on_keys(self, tool: AnyOperation, caller: Caller) -> list[str]:
        """A listing shows a caller without a key only the rooms that are open to all, and must say so."""
        if caller.role != "anonymous" or tool.place:
            return []
        # Unless the operator has opened a room to everyone, an empty list would only mislead.
        if caller.other_user and not await self.database.read(caller, sees_any_room):
            raise needs_key(tool.name)
        return [needs_key(_NOT_OPEN).message]

    def surveys_cluster(self, caller: Caller) -> bool:
        """Whether lists, searches and digests ask every node by default. A node with a home keeps few rooms."""
        me = self.node.identity
        has_home = self.node.services[Home].wanted not in (None, me.id, me.name)
        return self.settings.cluster_wide or caller.cluster_wide or has_home

    def _completed(self, tool: AnyOperation, given: Mapping[str, Any], caller: Caller) -> Mapping[str, Any]:
        """With the defaults that depend on this node and on the caller."""
        defaults: dict[str, Any] = {}
        if self.settings.cluster_wide and issubclass(tool.arguments, ClusterWide):
            defaults["cluster_wide"] = True
        if self.surveys_cluster(caller) and issubclass(tool.arguments, Survey):
            defaults["cluster_wide"] = True
        completed = {
            **given,
            **{name: value for name, value in defaults.items() if is_blank(given.get(name))},
        }
        if caller.name and (field := tool.speaker_field):
            said = given.get(field)
            left_out = is_blank(said) and Inherited not in tool.arguments.model_fields[field].metadata
            if left_out or (isinstance(said, str) and name_key(said) == name_key(caller.name)):
                completed[field] = caller.name
        return completed

    def _with_reach(self, result: Model, args: Arguments) -> Model:
        """A result that covers one node of several says so."""
        mesh = self.router.mesh
        if isinstance(result, LocalResult) and not args.reaches_other_nodes and mesh and mesh.peers():
            return result.model_copy(update={"only_node": self.node.identity.name})
        return result
