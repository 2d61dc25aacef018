"""Commands with missing, surplus or odd arguments never end a run."""

import random

COMMANDS = (
    "set unset option list string file aux_source_directory cmake_parse_arguments find_package "
    "project enable_language add_library cuda_add_library target_sources target_link_libraries "
    "target_compile_options add_definitions set_property set_target_properties include message "
    "set_source_files_properties add_subdirectory cuda_select_nvcc_arch_flags return break f"
)
WORDS = (
    'a a.cu "" ";" " " () ${a} ${${a}} ${ARGN} $ENV{x} ${ } $< > $<1:a> $<NOT:> $<BOOL:${a}> '
    "é\udcff "
    "CACHE FORCE PARENT_SCOPE APPEND FILTER REMOVE_ITEM TRANSFORM PREPEND REPLACE TOUPPER COMPARE "
    "GLOB RELATIVE *.cu [ PARSE_ARGV PROPERTY PROPERTIES TARGET SOURCE LANGUAGE IN LISTS ITEMS "
    "CUDA CUDA HIP REQUIRED 11 11.2 70 FATAL_ERROR CMAKE_CUDA_ARCHITECTURES CMAKE_CUDA_STANDARD "
    "CUDA_VERSION CUDA_VERSION VERSION_LESS LESS MATCHES STREQUAL DEFINED NOT AND OR ."
)


def lines(pick, depth=0):
    def arguments():
        return " ".join(
            pick(WORDS.replace('" "', '"\t"').split(" ")) for _ in range(pick(range(7)))
        )

    for _ in range(4):
        if block := depth < 2 and pick(["", "", "if", "foreach", "while", "function", "macro"]):
            test = pick(["", "CUDA_VERSION LESS 11 AND ", "f "]) + arguments()
            yield from (f"{block}({test})", *lines(pick, depth + 1), f"end{block}()")
        else:
            yield f"{pick(COMMANDS.split())}({arguments()})"


def test_no_traceback(project, seeds=range(40)):
    for seed in seeds:
        text = "\n".join(["find_package(CUDA REQUIRED)", *lines(random.Random(seed).choice), ""])
        project.write({f"{seed}/CMakeLists.txt": text.encode(errors="surrogateescape")})
    project.write({"a.cu": "#if CUDART_VERSION > 9000\n#endif\n"})
    assert project.run("init", "--cuda=12").exit_code == 0
    result = project.run("fix", "--unsafe", "-j1", "--select=dead,api,version-floor-stale")
    assert result.exit_code == 0, result.output
