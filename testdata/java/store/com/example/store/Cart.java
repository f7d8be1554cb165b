package com.example.store;

import java.util.ArrayList;
import java.util.List;

class Cart {
    final String owner;
    final List<Item> items = new ArrayList<>();

    Cart(String owner) {
        this.owner = owner;
    }

    void fill(int count) {
        for (int i = 0; i < count; i++) {
            items.add(new Item("sku-" + i));
        }
    }

    static class Item {
        final String sku;
        final byte[] thumbnail = new byte[100];

        Item(String sku) {
            this.sku = sku;
        }
    }
}
