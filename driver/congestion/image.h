#pragma once

// An algorithm as its ELF file has it.
