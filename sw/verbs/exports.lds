/* A definition without a version satisfies an import of any version. */
{
  global: ibv_*; _ibv_*;
  local: *;
};
