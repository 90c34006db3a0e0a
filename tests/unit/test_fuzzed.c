#include "../fuzz/parsers.h"
#include "support.h"

TEST(each_parser_keeps_its_promises_on_its_seeds_and_on_what_fuzzing_found)
{
    AUTO_ERROR error = {0};
    for (const Parser *parser = parsers; parser->name; parser++) {
        const char *folder = str_format(a, "tests/fuzz/inputs/%s", parser->name);
        Strings names = directory_list(a, folder);
        assert_true(names.count);
        each(name, names) {
            Bytes input;
            assert_true(file_read(a, str_format(a, "%s/%s", folder, *name), MIB, &input, &error));
            parser->parse(a, input);
        }
    }
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_parser_keeps_its_promises_on_its_seeds_and_on_what_fuzzing_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
