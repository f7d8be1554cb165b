package com.example.core;

public class Repository {
    public static void load() {
        org.pools.Facade.borrow(); // @load
    }
}
