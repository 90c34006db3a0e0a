/* The command line. All but `serve`, `validate` and `schema` go through the HTTP API. */
#pragma once

int cli_main(int argc, char **argv);
