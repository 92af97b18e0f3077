#include "backend/fingerprint.h"

#include <zlib.h>

void fingerprint_append(struct buffer *out, const char *raw)
{
    buffer_printf(out, "%0*lx", FINGERPRINT_SIZE, crc32_z(0, (const Bytef *)raw, strlen(raw)));
}
