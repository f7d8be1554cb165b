#include <stdexcept>

static void restock() { throw std::out_of_range("no such shelf"); } // @throw

int main() { restock(); }
