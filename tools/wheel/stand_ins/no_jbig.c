// Stands in the wheel for JBIG-KIT, which is under the GPL and which Debian's libtiff links.
// chunkwise refuses JBIG before libtiff sees it, so these only have to exist.

#include <stdlib.h>

#define NEVER_CALLED(name) \
  void name(void) { abort(); }

NEVER_CALLED(jbg_dec_free)
NEVER_CALLED(jbg_dec_getimage)
NEVER_CALLED(jbg_dec_getsize)
NEVER_CALLED(jbg_dec_in)
NEVER_CALLED(jbg_dec_init)
NEVER_CALLED(jbg_enc_free)
NEVER_CALLED(jbg_enc_init)
NEVER_CALLED(jbg_enc_out)
NEVER_CALLED(jbg_newlen)
NEVER_CALLED(jbg_strerror)
