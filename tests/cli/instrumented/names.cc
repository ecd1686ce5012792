// SPDX-License-Identifier: MIT
/* The shapes that a C++ function's name can take. Nothing here is called. */
#include <string>

namespace solver
{
template <typename T> std::pair<T, unsigned int> twice(T value)
{
	return { value + value, 2 };
}

template std::pair<long, unsigned int> twice(long);

std::string label(int number);
std::string label(int number)
{
	return std::string(number, '*');
}

struct Grid {
	long operator[](long at) const;
	operator unsigned long() const;
};

long Grid::operator[](long at) const
{
	return at * 1000;
}

Grid::operator unsigned long() const
{
	return 1000;
}
}

int main(void)
{
	return 0;
}
