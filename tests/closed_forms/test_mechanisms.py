"""Substitutions, and the ways in which one total is reduced to others."""

import pytest

from tests.closed_forms.oracle import check


@pytest.mark.parametrize(
    "case",
    [
        ("exp(c*x-b*exp(x)); -oo; oo", "b=2 c=3/2", "b=0 c=1, b=1 c=0"),
        ("cosh(a*x)/cosh(b*x); -oo; oo", "a=1 b=-3, a=0 b=1", "a=2 b=2, a=0 b=0"),
        ("1/(exp(a*x)+exp(-b*x)); -oo; oo", "a=1 b=2, a=-1 b=-1", "a=1 b=-1, a=0 b=1"),
        ("exp(-z*cosh(x))*sinh(x)**2; 0; oo", "z=1"),
        ("exp(-(a+b*log(x/(1-x)))**2/2)/(x*(1-x)); 0; 1", "a=1 b=-2", "a=1 b=0"),
        ("exp(-(a+b*(log(x)-log(1-x)))**2/2)/(x*(1-x)); 0; 1", "a=1 b=2"),
        ("x**(a-1)*log(1/x)**b; 0; 1", "a=2 b=1/2"),
        ("exp(-x**2/2)*erfc(x/sqrt(2))**(c-1); -oo; oo", "c=3", "c=0"),
        ("(1+x**2)**(-m)*exp(-v*atan(x)); -oo; oo", "m=2 v=1"),
        ("exp(b*x-p*sqrt(1+x**2)); -oo; oo", "p=2 b=1", "p=1 b=1"),
        ("x**a*(1+x**2)**b*exp(-c/(1+x**2)); 0; oo", "a=1 b=-3 c=-2, a=0 b=-1 c=1"),
        ("sin(x)**a*cos(x)**b; 0; pi/2", "a=1/2 b=2", "a=-1 b=0"),
        ("1/(1+c**2-2*c*cos(x)); 0; 2*pi", "c=1/2, c=-2, c=0", "c=1"),
        ("1/(2+sin(x)); 0; y; y < 4", "y=1, y=pi, y=7/2"),
        ("Abs(sin(3*x)); 0; 3*pi", ""),
    ],
    ids=lambda case: case[0],
)
def test_substitutions(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("exp(-a*Abs(x)-b*Abs(x-1)); -oo; oo", "a=1 b=1, a=2 b=-1", "a=1 b=-1"),
        ("exp(-p*Max(0,Abs(x)-c)); -oo; oo", "p=1/2 c=-1, p=2 c=1"),
        ("Max(0,1-x**2)**a; -2; 2; a >= 0", "a=0, a=3/2"),
        ("Max(0,1-a*x**2)**2; -oo; oo", "a=1", "a=0"),
        ("exp(-a*x)*Abs(sin(x)); 0; oo", "a=3"),
    ],
    ids=lambda case: case[0],
)
def test_pieces_and_cells(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("(exp(-p*x)-exp(-q*x))**2/x**2; 0; oo", "p=1 q=3, p=2 q=2"),
        ("(1-exp(-x))**2/x**a; 0; 1", "a=1/2, a=3/2"),
        ("(1-exp(-x))**2*exp(-b*x)/x**a; 0; oo; b >= 0", "a=1 b=1, a=2 b=0, a=-1 b=2, a=2 b=1"),
        ("(1-x**a)/(1-x); 0; 1; a > 0", "a=5/2"),
        ("sinh(p*x)/sinh(q*x); 0; oo", "p=1 q=3"),
        ("(1-exp(-x))**2/x**a; 0; oo", "a=2, a=5/2"),
    ],
    ids=lambda case: case[0],
)
def test_cancelling_divergences(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("exp(-a*x)*erfc(-x); -oo; oo", "a=1", "a=0"),
        ("erf(x+p)-erf(x-q); -oo; oo", "p=1 q=2"),
        ("1/(1+exp(x-p))-1/(1+exp(x)); -oo; oo", "p=3"),
        ("x*sec(x)**2; 0; pi/4", ""),
        ("x*atan(x); 0; 1", ""),
        ("x*sin(x)/(1+cos(x)**2); 0; pi", ""),
        ("exp(-x**4)/(1+exp(-a*x)); -oo; oo", "a=2"),
        ("1/((1+x**2)*(1+x**a)); 0; oo", "a=3/2"),
        ("(x**(p-1)+x**(q-1))/(1+x)**(p+q); 0; 1", "p=2 q=3/2"),
    ],
    ids=lambda case: case[0],
)
def test_by_parts_and_symmetry(case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("x*exp(-x**2); -oo; oo", ""),
        ("log(x)*x**(p-1)*exp(-q*x); 0; oo", "p=3/2 q=2"),
        ("log(x)*x**(a-1); 1; 2", "a=0, a=2"),
        ("log(x)*log(1-x); 0; 1", ""),
        ("cos(x)*exp(k*cos(x-m)); -pi; pi", "k=-2 m=1"),
        ("x**2*exp(-x-exp(-x)); -oo; oo", ""),
        ("x*exp(-x**2/2)*(1+erf(a*x)); -oo; oo", "a=2"),
        ("x*(1+(x-m)**2)**(-3); -oo; oo", "m=2"),
        ("cos(k*x)*exp(-(x-m)**2); -oo; oo", "k=2 m=1, k=0 m=1"),
        ("sin(k*x)*x**(p-1)*exp(-x); 0; oo", "k=-2 p=3/2"),
        ("cos(k*x)/cosh(x); -oo; oo", "k=1"),
        ("cos(a*n)*p**n/factorial(n); 0; oo", "a=1 p=2"),
    ],
    ids=lambda case: case[0],
)
def test_signed_moments(case):
    check(*case, signed=True)
