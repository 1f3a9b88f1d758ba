#include "driver/backend.h"
