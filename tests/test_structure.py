from graphlib import TopologicalSorter

import grimp


def test_no_imports_form_a_circle_not_even_in_annotations():
    graph = grimp.build_graph("mergetree", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
