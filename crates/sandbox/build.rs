fn main() {
    // The interpreter recurses as deeply as a script does, and a script must not use up the computer's memory.
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        println!("cargo::rustc-link-arg=-zstack-size={}", 16 << 20);
        println!("cargo::rustc-link-arg=--max-memory={}", 2u64 << 30);
    }
}
