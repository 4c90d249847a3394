/* A definition without a version satisfies an import of any version. */
{
  global:
    ibv_*; _ibv_*;
    /* Those of libc. */
    open; open64; openat; openat64; __open_2; __open64_2; __openat_2; __openat64_2;
    fopen; fopen64; opendir; scandir; scandir64;
    stat; stat64; lstat; lstat64; fstatat; fstatat64; statx; access; faccessat;
    fstat; fstat64; write; readlink; realpath; __realpath_chk;
    euidaccess; chdir; getxattr; lgetxattr;
    getifaddrs;
  local: *;
};
