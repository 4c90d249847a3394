// A type of every kind that a bench can mirror, for the bench library's own test.
package specimen_pkg;
  localparam int unsigned Tags = 3;

  typedef logic [23:0] serial_t;

  typedef enum logic [1:0] {
    Pass,
    Forbidden,
    Fickle
  } kind_e;

  typedef struct packed {
    kind_e   kind;
    serial_t serial;
  } header_t;

  typedef struct packed {
    header_t              header;
    logic [Tags-1:0][4:0] tags;
    logic [511:0]         data;
    logic [63:0]          keep;
    logic                 last;
  } item_t;
endpackage
