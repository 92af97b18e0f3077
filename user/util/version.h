/* The release. The man pages and the package take their version from this line. */
#pragma once

#define UTALLY_VERSION "0.1.0"
