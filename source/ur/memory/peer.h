/* Access by one device to the memory of another. */
#pragma once

#include "ur/device.h"

bool zest_device_reaches(const zest_device *device, const zest_device *owner);
