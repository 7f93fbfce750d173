;; The whole WebAssembly ABI: two exports beside the memory, and an import to send with.
;; hello.wasm is this file assembled, as by `wasm-tools parse hello.wat -o hello.wasm`.
(module
  (import "agentty" "send" (func $send (param i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "{\"method\":\"ui/notify\",\"params\":{\"message\":\"Hello from WebAssembly\"}}")
  (data (i32.const 128) "\"command/execute")

  ;; Messages come one at a time, so each may go where the last one was, after the first page.
  (func (export "agentty_alloc") (param $len i32) (result i32)
    (local $missing i32)
    (local.set $missing
      (i32.sub (i32.add (i32.shr_u (local.get $len) (i32.const 16)) (i32.const 2)) (memory.size)))
    (if (i32.gt_s (local.get $missing) (i32.const 0))
      (then (drop (memory.grow (local.get $missing)))))
    (i32.const 65536))

  ;; Looks for the 16 bytes at 128 in the message. A real plugin would parse the JSON.
  (func (export "agentty_on_message") (param $at i32) (param $len i32)
    (loop $search
      (if (i32.lt_u (local.get $len) (i32.const 16)) (then (return)))
      (if (i32.and
            (i64.eq (i64.load (local.get $at)) (i64.load (i32.const 128)))
            (i64.eq (i64.load offset=8 (local.get $at)) (i64.load (i32.const 136))))
        (then (return (call $send (i32.const 0) (i32.const 68)))))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (local.set $len (i32.sub (local.get $len) (i32.const 1)))
      (br $search))))
