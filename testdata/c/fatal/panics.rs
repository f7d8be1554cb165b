// Ways in which a Rust library ends its process, and aborts that only look like a panic.
use std::ffi::CStr;
use std::os::raw::c_char;

/// A number that the compiler can't know.
#[inline(never)]
fn shelf() -> usize {
    unsafe { std::ptr::read_volatile(&41) }
}

#[inline(never)]
fn literal() {
    panic!("the depot is closed"); // @rust-literal
}

#[inline(never)]
fn formatted() {
    if shelf() == 40 {
        panic!("shelf {} is empty", shelf());
    }
    panic!("shelf {} is full", shelf()); // @rust-formatted
}

#[inline(never)]
fn unwrapped() -> usize {
    shelf().checked_sub(50).unwrap() // @rust-unwrapped
}

#[inline(never)]
fn expected() -> u8 {
    format!("{}x", shelf()).parse::<u8>().expect("a count") // @rust-expected
}

#[inline(never)]
fn indexed() -> usize {
    vec![shelf(); shelf() - 38][shelf()] // @rust-indexed
}

#[inline(never)]
fn other() {
    std::panic::panic_any(shelf()); // @rust-other
}

#[inline(never)]
fn allocation() -> usize {
    let room = Vec::<u8>::with_capacity(shelf() << 50);
    unsafe { std::ptr::read_volatile(&room.as_ptr()) as usize }
}

/// Leaves a panic's traces in memory, unless panics abort.
fn recover() {
    if cfg!(panic = "unwind") {
        let _ = std::panic::catch_unwind(|| panic!("shelf {} is forgotten", shelf()));
    }
}

#[inline(never)]
fn aborts() {
    std::process::abort();
}

#[no_mangle]
pub extern "C" fn provoke(way: *const c_char) {
    recover();
    let result = match unsafe { CStr::from_ptr(way) }.to_bytes() {
        b"literal" => return literal(),
        b"formatted" => return formatted(),
        b"unwrapped" => unwrapped(),
        b"expected" => expected() as usize,
        b"indexed" => indexed(),
        b"other" => return other(),
        b"allocation" => allocation(),
        b"hooked" => {
            std::panic::set_hook(Box::new(|_| std::process::abort()));
            return formatted();
        }
        b"aborts" => return aborts(),
        _ => 1,
    };
    std::process::exit(result as i32);
}
