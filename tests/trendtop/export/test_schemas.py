"""The JSON field names are public, so renaming an attribute must not change them."""

import msgspec
import pytest

from replay.core.import_statistics import ImportSummary
from trendtop.services import results


def collect_field_names(type_info):
    """Return the encoded names of the fields of `type_info`, depth first, each schema once."""
    if isinstance(type_info, msgspec.inspect.StructType | msgspec.inspect.DataclassType):
        names, visited_types = [], []
        for field in type_info.fields:
            names.append(field.encode_name)
            if field.type not in visited_types:
                names += collect_field_names(field.type)
                visited_types.append(field.type)
        return names
    children = [getattr(type_info, name, None) for name in ("item_type", "value_type")]
    children += getattr(type_info, "types", ())
    return [name for child in children if child for name in collect_field_names(child)]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (
            ImportSummary,
            "format posts duplicates reposts first last skipped examples reason file line fields "
            "notes date_orders columns",
        ),
        (
            results.KeywordResult,
            "seeds reference methods method words word score posts sizes words posts similarity "
            "robustness curve",
        ),
        (
            results.DiffusionResult,
            "inferred graph accounts follows links reposted followers count median mean most mu "
            "sigma followees activity sharers distance connected prompted "
            "next link first sharers accounts account p lift delay reason "
            "links account links link p sharers reason "
            "seeds by_habit accounts account followers adds total "
            "implausible count accounts account sign count reason "
            "coordinated count groups accounts first last reason post id time author text",
        ),
        (
            results.TrendEvaluationResult,
            "rows models tables table case model rows credit exact macro_f1",
        ),
        (results.CascadeEvaluationResult, "rows placed models"),
        (
            results.DiffusionEvaluationResult,
            "rows pairs inferred models hits_at_10 hits_at_10_strict f1 precision recall "
            "false_positive_rate",
        ),
        (
            results.FollowEvaluationResult,
            "rows split inferred models auc average_precision accuracy",
        ),
    ],
)
def test_json_field_names_are_stable(schema, expected):
    assert collect_field_names(msgspec.inspect.type_info(schema)) == expected.split()
