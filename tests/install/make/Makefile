# A user's project with a copy of include/ and src/ in tickwheel/.
CPPFLAGS = -Itickwheel/include
VPATH = .. tickwheel/src

all: use_queue use_polled use_manager

use_queue: use_queue.o tickwheel.o

use_polled: use_polled.o tickwheel.o
use_polled: LDLIBS = -pthread

use_manager: use_manager.o tickwheel-uv.o tickwheel.o
use_manager: LDLIBS = -luv -pthread
