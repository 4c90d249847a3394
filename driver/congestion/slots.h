#pragma once

// The congestion core's slots, as its registers reach them.
