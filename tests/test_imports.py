"""What the layers' contract does not see: the imports within a layer."""

import grimp
import networkx as nx


def test_no_modules_import_each_other_in_a_circle():
    """An import inside a function counts too."""
    found = grimp.build_graph("fairtwin", exclude_type_checking_imports=True, cache_dir=None)
    imports = nx.DiGraph(
        {module: found.find_modules_directly_imported_by(module) for module in found.modules}
    )
    assert imports.has_edge("fairtwin._files.opening", "fairtwin._files.workbook")
    assert [sorted(circle) for circle in nx.strongly_connected_components(imports) if len(circle) > 1] == []
