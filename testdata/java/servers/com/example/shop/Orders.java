package com.example.shop;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;

class Orders {
    private final DataSource database;

    Orders() {
        HikariConfig config = new HikariConfig();
        config.setDriverClassName("org.h2.Driver");
        config.setJdbcUrl("jdbc:h2:tcp://127.0.0.1:9092/mem:shop");
        config.setMaximumPoolSize(4);
        config.setConnectionTimeout(3_600_000); // so that an outage lasts, however slow the test
        database = new HikariDataSource(config);
    }

    /** Returns once the pool has made all of its connections. */
    void warmUp() throws SQLException {
        try (Connection a = database.getConnection(); Connection b = database.getConnection();
                Connection c = database.getConnection(); Connection d = database.getConnection()) {}
    }

    int place() throws SQLException {
        try (Connection connection = database.getConnection(); // @borrow
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("select sum(units) from stock")) { // @query
            return rows.next() ? rows.getInt(1) : 0;
        }
    }

    /** Leaks its connection when there is nothing to refund. */
    int refund() throws SQLException {
        Connection connection = database.getConnection();
        if (!connection.createStatement().executeQuery("select 1 from stock where units < 0").next()) {
            return 0;
        }
        connection.close();
        return 1;
    }
}
