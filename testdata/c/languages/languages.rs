// Waits for ever in the way that its argument names.
use std::sync::{mpsc, Condvar, Mutex, Once, RwLock};
use std::thread;

static MUTEX: Mutex<()> = Mutex::new(());
static TABLE: RwLock<()> = RwLock::new(());
static SIGNAL: Condvar = Condvar::new();
static ONCE: Once = Once::new();

fn main() {
    println!("READY to block");
    match std::env::args().nth(1).unwrap().as_str() {
        "mutex" => drop((MUTEX.lock(), MUTEX.lock())),
        "write" => drop((TABLE.read(), TABLE.write())),
        "read" => drop((TABLE.write(), TABLE.read())),
        "once" => ONCE.call_once(|| ONCE.call_once(|| ())),
        _ => {
            // After two signals a condition's word holds what a contended mutex's does.
            SIGNAL.notify_one();
            SIGNAL.notify_one();
            thread::spawn(|| drop(SIGNAL.wait(MUTEX.lock().unwrap())));
            let (_sender, receiver) = mpsc::channel::<()>();
            receiver.recv().unwrap();
        }
    }
}
