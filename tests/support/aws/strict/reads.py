"""The Describe calls: ids, filters, staleness and paging."""

from tests.support.aws.errors import AwsError
from tests.support.aws.strict import rows
from tests.support.aws.strict.cloud import handles
from tests.support.aws.strict.filters import Filters
from tests.support.aws.strict.kinds import KINDS

BY_ACTION = {kind.describe: kind for kind in KINDS.values()}
UNPAGED = {"key", "eipalloc"}
# The parameter that selects by name, the attribute it is compared with, and the error for a miss.
NAMES = {
    "key": ("KeyNames", "key_name", "InvalidKeyPair.NotFound"),
    "sg": ("GroupNames", "name", "InvalidGroup.NotFound"),
    "eipalloc": ("PublicIps", "public_ip", "InvalidAddress.NotFound"),
}


@handles(*BY_ACTION)
def describe(cloud, params):
    kind = BY_ACTION[cloud.action]
    filters = Filters(kind, params.get("Filters", []))
    size = _page_size(cloud, kind, params)
    after = params.get("NextToken", "after:")
    if not after.startswith("after:"):
        raise AwsError("InvalidPaginationToken", "The pagination token is not valid.")
    page, next_token = {}, None
    # Ids are random, so callers cannot rely on the order, and a page survives deletions.
    for item in sorted(_candidates(cloud, kind, params), key=lambda item: item.id):
        if f"after:{item.id}" <= after or not filters.pass_object(item):
            continue
        row = rows.BY_PREFIX[kind.prefix](cloud, item)
        if not filters.pass_row(row):
            # Polling with a filter on the state that is awaited must end too.
            cloud.seen.add(item.id)
        elif not cloud.hidden(item.id):
            if len(page) == size:
                next_token = f"after:{max(page)}"
                break
            page[item.id] = row
    cloud.seen.update(page)
    if kind.prefix == "key" and not params.get("IncludePublicKey"):
        page = {key: row | {"PublicKey": None} for key, row in page.items()}
    listed = _reservations(cloud, page) if kind.prefix == "i" else list(page.values())
    return {kind.listed_as: listed, "NextToken": next_token}


def _page_size(cloud, kind, params):
    most = 100 if kind.prefix == "rtb" else 1000
    asked = params.get("MaxResults")
    by_id = params.get(kind.ids_param)
    if asked is not None and by_id:
        raise AwsError(
            "InvalidParameterCombination",
            f"The parameter {kind.ids_param} cannot be used with the parameter maxResults",
        )
    if asked is not None and not 5 <= asked <= most:
        raise AwsError("InvalidParameterValue", f"maxResults must be between 5 and {most}.")
    if by_id or kind.prefix in UNPAGED:
        return None
    return asked if cloud.backstage else min(asked or 1000, cloud.knobs.page_size)


def _candidates(cloud, kind, params):
    ids = list(dict.fromkeys(params.get(kind.ids_param, [])))
    found = cloud.get_many(kind.prefix, ids) if ids else list(cloud.all(kind.prefix).values())
    param, attribute, code = NAMES.get(kind.prefix, (None, None, None))
    if param not in params:
        return found
    found = [i for i in found if getattr(i, attribute) in params[param] and not cloud.hidden(i.id)]
    if kind.prefix == "sg":  # Only in the default VPC can a group be selected by name.
        found = [group for group in found if group.vpc_id == cloud.backend.default_vpc.id]
    if missing := set(params[param]) - {getattr(item, attribute) for item in found}:
        raise AwsError(code, f"'{min(missing)}' does not exist")
    return found


def _reservations(cloud, page):
    return [
        {"ReservationId": reservation.id, "OwnerId": reservation.owner_id, "Instances": listed}
        for reservation in sorted(cloud.backend.reservations.values(), key=lambda r: r.id)
        if (listed := [page[i.id] for i in reservation.instances if i.id in page])
    ]
